/* Audio, corpora and extraction through the library, where the sanitizers can watch. */
#include "../support.h"

#include "bwekit/audio.h"
#include "bwekit/training.h"
#include "io/audio/wav.h"
#include "io/audio/writer.h"
#include "pipeline/synthesis.h"

#include <fcntl.h>
#include <sndfile.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONG = 1100000, SHORT = 3000 };

static int16_t sample_at(size_t t)
{
    return (int16_t)((t * t * 2654435761U >> 9) % 8001 - 4000);
}

static unsigned char *make_wav(uint32_t rate, size_t count, size_t *size)
{
    const bwe_wav_header header = bwe_wav_header_for(rate, 1, count);
    *size = sizeof header + 2 * count;
    bwe_wav_header *wav = test_memory(*size, 1);
    *wav = header;
    for (size_t t = 0; t < count; t++)
        ((int16_t *)(wav + 1))[t] = sample_at(t);
    return (unsigned char *)wav;
}

static const char *wav_file(const char *name, uint32_t rate, size_t count)
{
    size_t size;
    const unsigned char *bytes = make_wav(rate, count, &size);
    return scratch_file(name, bytes, size);
}

static bwe_status read_all(const char *path, float *samples, size_t *got)
{
    bwe_audio *audio;
    BWE_TRY(bwe_audio_open(&audio, path, &(bwe_audio_options){0}, &err));
    const bwe_status status = bwe_audio_read(audio, samples, SHORT, got, &err);
    bwe_audio_destroy(audio);
    return status;
}

TEST(a_wav_cut_at_any_byte_is_refused_and_a_damaged_one_is_harmless)
{
    size_t size, got;
    unsigned char *bytes = make_wav(16000, 20, &size);
    float samples[SHORT];
    assert_ok(read_all(scratch_file("a.wav", bytes, size), samples, &got));
    assert_int_equal(got, 20);
    for (size_t t = 0; t < got; t++)
        assert_near(samples[t], sample_at(t) / 32768.0, 0);
    for (size_t cut = 0; cut < size; cut++)
        assert_refused(read_all(scratch_file("a.wav", bytes, cut), samples, &got), BWE_EDATA,
                       "a.wav");
    for (size_t bit = 0; bit < 8 * sizeof(bwe_wav_header); bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        const bwe_status status = read_all(scratch_file("a.wav", bytes, size), samples, &got);
        assert_true(status == BWE_EDATA || (status == BWE_OK && got <= 40));
        bytes[bit / 8] ^= 1U << bit % 8;
    }
}

/* An MP3 file of SHORT / 2 samples with a Xing header, twice in a row. *size is that of one. */
static unsigned char *make_joined_mp3(size_t *size)
{
    SF_INFO info = {
        .samplerate = 16000, .channels = 1, .format = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};
    SNDFILE *encoder = sf_open(scratch_path("a.mp3"), SFM_WRITE, &info);
    assert_non_null(encoder);
    for (size_t t = 0; t < SHORT / 2; t++)
        sf_write_short(encoder, (short[]){sample_at(t)}, 1);
    sf_close(encoder);
    unsigned char *bytes = test_memory(2 * SHORT, 1);
    FILE *file = fopen(scratch_path("a.mp3"), "rb");
    assert_non_null(file);
    *size = fread(bytes, 1, SHORT, file);
    fclose(file);
    memcpy(bytes + *size, bytes, *size);
    return bytes;
}

TEST(joined_mp3_files_give_the_samples_of_each_and_a_cut_loses_none)
{
    size_t size, got;
    const unsigned char *bytes = make_joined_mp3(&size);
    float one[SHORT], two[SHORT];
    assert_ok(read_all(scratch_file("a.mp3", bytes, size), one, &got));
    assert_int_equal(got, SHORT / 2);
    assert_ok(read_all(scratch_file("a.mp3", bytes, 2 * size), two, &got));
    assert_int_equal(got, SHORT);
    assert_memory_equal(two, one, sizeof one / 2);
    assert_memory_equal(two + SHORT / 2, one, sizeof one / 2);
    /* The last frame may hold only the encoder's padding, and then no sample is missing. */
    for (size_t cut = 0; cut < size; cut++) {
        const bwe_status status = read_all(scratch_file("a.mp3", bytes, cut), two, &got);
        assert_true(status == BWE_EDATA || (status == BWE_OK && got == SHORT / 2));
    }
}

/* A read that asks for more than has arrived would wait for ever, so an alarm ends the test. */
static void check_live_reading(const void *header, size_t size, bwe_audio_options options,
                               size_t sample_bytes)
{
    enum { PACKET = 80 };
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    unsigned char packet[2 * PACKET] = {0};
    const ssize_t bytes = (ssize_t)(PACKET * sample_bytes);
    assert_int_equal(write(ends[1], header, size), size);
    assert_int_equal(write(ends[1], packet, bytes), bytes);
    alarm(60);
    bwe_audio *audio;
    assert_ok(bwe_audio_open(&audio, path, &options, &err));
    assert_int_equal(bwe_audio_ready(audio, 2 * (size_t)PACKET, 0), PACKET - options.skip);
    assert_int_equal(write(ends[1], packet, options.skip * sample_bytes),
                     options.skip * sample_bytes);
    for (int i = 0; i < 3; i++) {
        float samples[PACKET];
        size_t got;
        assert_ok(bwe_audio_read(audio, samples, PACKET, &got, &err));
        assert_int_equal(got, PACKET);
        assert_true(bwe_audio_would_wait(audio, 1));
        assert_int_equal(write(ends[1], packet, bytes - 1), bytes - 1);
        assert_int_equal(bwe_audio_ready(audio, PACKET, 0), PACKET - 1);
        assert_true(bwe_audio_would_wait(audio, PACKET));
        assert_int_equal(write(ends[1], packet, 1), 1);
        assert_false(bwe_audio_would_wait(audio, PACKET));
    }
    alarm(0);
    bwe_audio_destroy(audio);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_live_pipe_gives_each_packet_as_it_arrives)
{
    const bwe_wav_header header = bwe_wav_header_for(8000, 1, BWE_WAV_UNKNOWN_LENGTH);
    check_live_reading(&header, sizeof header, (bwe_audio_options){0}, 2);
    check_live_reading("", 0, (bwe_audio_options){.raw_rate = 8000}, 2);
    check_live_reading("", 0, (bwe_audio_options){.raw_rate = 8000, .skip = 30}, 2);
    check_live_reading("", 0, (bwe_audio_options){8000, .raw_coding = BWE_RAW_ALAW}, 1);
}

static bwe_status write_audio(const char *path, int rate, int channels, const int16_t *samples)
{
    bwe_output *output;
    bwe_audio_writer *writer;
    assert_ok(bwe_output_open(&output, path, &err));
    const bwe_status status = bwe_audio_writer_open(&writer, output, rate, channels, 0, &err);
    if (status == BWE_OK) {
        assert_ok(bwe_audio_writer_write(writer, samples, 7, &err));
        assert_ok(bwe_audio_writer_write(writer, samples + 7 * channels, SHORT - 7, &err));
        assert_ok(bwe_audio_writer_finish(writer, &err));
        assert_ok(bwe_output_commit(output, &err));
    }
    bwe_audio_writer_destroy(writer);
    bwe_output_destroy(output);
    return status;
}

TEST(the_writer_takes_any_rate_and_channels)
{
    static int16_t samples[9 * SHORT], got[3 * SHORT];
    for (size_t t = 0; t < BWE_COUNT(samples); t++)
        samples[t] = sample_at(t);
    const char *const names[] = {"a.wav", "a.flac", "a.aiff", "a.au", "a.sph", "a.caf", "a.w64"};
    for (size_t i = 0; i < BWE_COUNT(names); i++) {
        assert_ok(write_audio(scratch_path(names[i]), 22050, 3, samples));
        SF_INFO info = {0};
        SNDFILE *file = sf_open(scratch_path(names[i]), SFM_READ, &info);
        assert_true(file && info.samplerate == 22050 && info.channels == 3 && info.frames == SHORT);
        assert_int_equal(sf_readf_short(file, got, SHORT), SHORT);
        assert_memory_equal(got, samples, sizeof got);
        sf_close(file);
    }
    float decoded[SHORT];
    size_t count;
    assert_ok(write_audio(scratch_path("a.ulaw"), 8000, 1, samples));
    assert_ok(read_all(scratch_path("a.ulaw"), decoded, &count));
    assert_int_equal(count, SHORT);
    for (size_t t = 0; t < count; t++)
        assert_near(32768 * decoded[t], samples[t], 132); /* the largest step here is 256 */
    assert_refused(write_audio(scratch_path("a.ulaw"), 8000, 2, samples), BWE_EINVAL, "1 channel");
    assert_refused(write_audio(scratch_path("a.flac"), 8000, 9, samples), BWE_EINVAL, "9 channels");
    assert_refused(write_audio(scratch_path("a.opus"), 22050, 1, samples), BWE_EINVAL, "22050 Hz");
}

TEST(the_writer_passes_samples_on_at_once)
{
    const struct {
        const char *name;
        long bytes;
    } streams[] = {{"live.wav", 44 + 6}, {"live.raw", 6}, {"live.al", 3}};
    for (size_t i = 0; i < BWE_COUNT(streams); i++) {
        const char *path = scratch_path(streams[i].name);
        assert_int_equal(mkfifo(path, 0600), 0);
        const int reader = open(path, O_RDONLY | O_NONBLOCK);
        bwe_output *output;
        bwe_audio_writer *writer;
        assert_ok(bwe_output_open(&output, path, &err));
        assert_ok(bwe_audio_writer_open(&writer, output, 8000, 1, 0, &err));
        assert_ok(bwe_audio_writer_write(writer, (int16_t[]){1, 2, 3}, 3, &err));
        assert_ok(bwe_audio_writer_flush(writer, &err));
        char bytes[100];
        assert_int_equal(read(reader, bytes, sizeof bytes), streams[i].bytes);
        bwe_audio_writer_destroy(writer);
        bwe_output_destroy(output);
        close(reader);
    }
}

static int skips;

static void count_skip(void *user, const bwe_error *error)
{
    (void)user;
    skips += strstr(error->message, "missing.wav") != NULL;
}

static bwe_status extract(const bwe_corpus *corpus, const bwe_analyser *analyser, int threads,
                          bool keep_going, const char *path)
{
    bwe_extraction how = {.skip = keep_going ? count_skip : NULL};
    bwe_output *output;
    bwe_writer *writer;
    bwe_extract_totals totals;
    assert_ok(bwe_pool_create(&how.pool, threads, NULL, &err));
    assert_ok(bwe_output_open(&output, path, &err));
    assert_ok(
        bwe_writer_open(&writer, output, BWE_FORMAT_FEAT, bwe_analyser_layout(analyser), &err));
    const bwe_status status = bwe_extract(corpus, analyser, &how, writer, &totals, &err);
    if (status == BWE_OK) {
        assert_ok(bwe_writer_finish(writer, &err));
        assert_ok(bwe_output_commit(output, &err));
    }
    bwe_writer_destroy(writer);
    bwe_output_destroy(output);
    bwe_pool_destroy(how.pool);
    return status;
}

static bwe_dataset *load(const char *path)
{
    bwe_reader *reader;
    bwe_dataset *data;
    assert_ok(bwe_reader_open(&reader, &path, 1, NULL, &err));
    assert_ok(bwe_dataset_load(&data, reader, true, &err));
    bwe_reader_destroy(reader);
    return data;
}

/* The utterance must equal the analysis of all its samples in a single call. */
static void check_frames(const bwe_dataset *data, size_t utterance, const bwe_analyser *analyser)
{
    static _Alignas(64) float scratch[1 << 14];
    assert_true(bwe_analyser_scratch(analyser) <= BWE_COUNT(scratch));
    const size_t first = data->starts[utterance], frames = data->starts[utterance + 1] - first;
    float *samples = test_memory(LONG, sizeof *samples),
          *rows = test_memory(frames, 4 * sizeof *rows);
    for (size_t t = 0; t < LONG; t++)
        samples[t] = (float)sample_at(t) / 32768;
    assert_int_equal(frames, bwe_analyser_frames(analyser, LONG));
    bwe_analyse(analyser, samples, frames, rows, scratch);
    assert_memory_equal(rows, data->values + 4 * first, frames * 4 * sizeof *rows);
}

TEST(chunks_of_files_and_pipes_join_exactly)
{
    const char *paths[] = {wav_file("long.wav", 8000, LONG), wav_file("fast.wav", 11025, LONG)};
    char command[4200], text[16384];
    snprintf(command, sizeof command, "cat '%s'", paths[1]);
    FILE *stream = popen(command, "r");
    assert_non_null(stream);
    const int length =
        snprintf(text, sizeof text, "%s\n%s\nmissing.wav\nname %s\n/dev/fd/%d\n", paths[0],
                 paths[1], wav_file("short.wav", 8000, SHORT), fileno(stream));
    bwe_corpus corpus = {0};
    assert_ok(bwe_corpus_add_list(&corpus, scratch_file("list", text, (size_t)length), &err));
    assert_ok(bwe_corpus_finish(&corpus, &err));
    assert_string_equal(corpus.recordings[3].name, "name");
    bwe_analyser *analyser;
    assert_ok(bwe_analyser_create_lsf(&analyser, 10, 41.125, 8000, 4, &err));
    assert_ok(extract(&corpus, analyser, 3, true, scratch_path("out")));
    assert_int_equal(pclose(stream), 0);
    assert_int_equal(skips, 1);

    bwe_dataset *data = load(scratch_path("out"));
    assert_int_equal(data->utterances, 4);
    check_frames(data, 0, analyser);
    const size_t *starts = data->starts,
                 frames = bwe_analyser_frames(analyser, 8000ULL * LONG / 11025);
    assert_int_equal(starts[2] - starts[1], frames);
    assert_int_equal(starts[4] - starts[3], frames);
    assert_memory_equal(data->values + 4 * starts[1], data->values + 4 * starts[3],
                        frames * 4 * sizeof(float));
    corpus.count--;
    assert_refused(extract(&corpus, analyser, 2, false, scratch_path("out")), BWE_EIO,
                   "missing.wav");
    corpus.count++;
    corpus.options.all_channels = true;
    assert_refused(extract(&corpus, analyser, 1, false, scratch_path("out")), BWE_EINVAL,
                   "one channel");
    bwe_dataset_destroy(data);
    bwe_analyser_destroy(analyser);
    bwe_corpus_release(&corpus);
}

TEST(a_directory_is_read_in_sorted_order)
{
    bwe_corpus corpus = {0};
    assert_ok(bwe_corpus_add(&corpus, "data/demo/test/", &err));
    assert_ok(bwe_corpus_finish(&corpus, &err));
    assert_int_equal(corpus.count, 11);
    assert_string_equal(corpus.recordings[0].name, "en/confbridge-pin");
    assert_string_equal(corpus.recordings[10].path, "data/demo/test/ru/vm-opts.flac");
    assert_refused(bwe_corpus_add(&corpus, "include", &err), BWE_EDATA, "no audio");
    bwe_corpus_release(&corpus);
}

static bwe_status synthesize(const char *path, const char *envelope, bwe_synthesis_totals *totals)
{
    bwe_audio *audio;
    bwe_reader *reader;
    bwe_output *output;
    assert_ok(bwe_audio_open(&audio, path, &(bwe_audio_options){0}, &err));
    assert_ok(bwe_reader_open(&reader, &envelope, 1, &(bwe_foreign){.y_dim = 5}, &err));
    assert_ok(bwe_output_open(&output, scratch_path("out.wav"), &err));
    const bwe_status status =
        bwe_synthesize(audio, &(bwe_synthesis_settings){.reader = reader}, output, totals, &err);
    bwe_output_destroy(output);
    bwe_reader_destroy(reader);
    bwe_audio_destroy(audio);
    return status;
}

TEST(synthesis_takes_any_rate_and_checks_the_envelope_length)
{
    const float rows[10][5] = {{-30}, {-40, 3}, {1e14F, -1e14F}};
    const char *envelope = scratch_file("y", rows, sizeof rows);
    bwe_synthesis_totals totals = {0};
    assert_ok(synthesize(wav_file("in.wav", 44100, 8820), envelope, &totals));
    assert_int_equal(lround(totals.seconds * 16000), 3200);
    assert_refused(synthesize(wav_file("in.wav", 8000, SHORT), envelope, &totals), BWE_EMISMATCH,
                   "ends after 10 frames");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wav_cut_at_any_byte_is_refused_and_a_damaged_one_is_harmless),
        cmocka_unit_test(joined_mp3_files_give_the_samples_of_each_and_a_cut_loses_none),
        cmocka_unit_test(a_live_pipe_gives_each_packet_as_it_arrives),
        cmocka_unit_test(the_writer_takes_any_rate_and_channels),
        cmocka_unit_test(the_writer_passes_samples_on_at_once),
        cmocka_unit_test(chunks_of_files_and_pipes_join_exactly),
        cmocka_unit_test(a_directory_is_read_in_sorted_order),
        cmocka_unit_test(synthesis_takes_any_rate_and_checks_the_envelope_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
