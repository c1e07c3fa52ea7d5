// Full-covariance EM through the library calls behind Kaldi's fgmm-global-acc-stats and
// fgmm-global-est, which conda-forge's package lacks. peers.py loads this with ctypes.
#include <sstream>
#include <vector>

#include "gmm/mle-full-gmm.h"

using namespace kaldi;

static void iterate(FullGmm &gmm, float *data, int frames, int dim)
{
    AccumFullGmm total(gmm, kGmmAll);
#pragma omp parallel
    {
        AccumFullGmm part(gmm, kGmmAll);
#pragma omp for
        for (int t = 0; t < frames; t++)
            part.AccumulateFromFull(gmm, SubVector<float>(data + size_t(t) * dim, dim), 1);
        std::stringstream buffer; // reading with `add` is the only way to sum these
        part.Write(buffer, true);
#pragma omp critical
        total.Read(buffer, true, true);
    }
    MleFullGmmOptions options;
    options.variance_floor = 1e-6;
    options.remove_low_count_gaussians = false;
    MleFullGmmUpdate(options, total, kGmmAll, &gmm, nullptr, nullptr);
}

// Updates the three parameter arrays in place.
extern "C" void full_em(float *data, int frames, int dim, int count, int iterations, float *weights,
                        float *means, float *covariances)
{
    SubVector<float> all_weights(weights, count);
    SubMatrix<float> all_means(means, count, dim, dim);
    auto covariance = [&](int k) {
        return SubMatrix<float>(covariances + k * dim * dim, dim, dim, dim);
    };
    std::vector<SpMatrix<float>> packed;
    for (int k = 0; k < count; k++) {
        packed.emplace_back(covariance(k), kTakeLower);
        packed.back().InvertDouble();
    }
    FullGmm gmm(count, dim);
    gmm.SetWeights(Vector<float>(all_weights));
    gmm.SetInvCovarsAndMeans(packed, Matrix<float>(all_means));
    gmm.ComputeGconsts();
    for (int i = 0; i < iterations; i++)
        iterate(gmm, data, frames, dim);
    Matrix<float> trained;
    gmm.GetCovarsAndMeans(&packed, &trained);
    all_weights.CopyFromVec(gmm.weights());
    all_means.CopyFromMat(trained);
    for (int k = 0; k < count; k++)
        covariance(k).CopyFromSp(packed[k]);
}
