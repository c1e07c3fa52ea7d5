/* What the harnesses of containers share. */
#ifndef BWEKIT_TESTS_MODELS_H
#define BWEKIT_TESTS_MODELS_H

#include "harness.h"

/* Loads a container after making its size and checksum right. Returns NULL if it is refused. */
bwe_container *load_repaired(const uint8_t *data, size_t size);

/* If the container opens as a model, or as a coder, these run it on a few frames. `model` may be
 * NULL. */
void run_model(const bwe_container *container);
void run_coder(const bwe_container *container, const bwe_container *model);

/* One of a few extreme integers, floats, and upper halves of doubles. */
uint32_t extreme_word(uint64_t choice);

/* A harness whose input is made of containers defines the first of these to call the second. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t mutate_containers(uint8_t *data, size_t size, size_t room, unsigned seed);

#endif
