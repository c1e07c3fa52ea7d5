#ifndef BWEKIT_TRAIN_LBG_SCREEN_IMAGES_H
#define BWEKIT_TRAIN_LBG_SCREEN_IMAGES_H

#include "kernels/vq/screen.h"

/* Rounds the tree's codewords to the 16-bit images that kernels/vq/screen.h compares. The caller
 * has allocated the rows. */
void bwe_screen_images_fill(bwe_screen_images *images, const bwe_tree *tree);

#endif
