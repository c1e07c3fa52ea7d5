# How soon a newly trained closed-loop coder recovers from what a call does to it.
load ../helpers

@test "a second after 3 muted packets or a late join, the decoder is within 0.5 dB" {
    pvq-train -q -b 6 "$(corpus mfcc libri-train)" >coder
    feat-copy -q -f raw "$(corpus mfcc libri-test)" >frames
    run -0 numpy "import subprocess
def run(command, frames):
    with open('calls.ark', 'wb') as ark:
        for i, call in enumerate(frames):
            ark.write(b'u%d \0BFM \4' % i + np.int32(len(call)).tobytes() + b'\4\24\0\0\0' + call.tobytes())
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE).stdout
def decode(frames, indices):
    np.savetxt('indices', indices.ravel(), '%d')
    command = 'pvq-decode -q -c coder -l 15+5 -x calls.ark -T text indices | feat-copy -q -f raw'
    return np.frombuffer(run(command, frames), 'f4').reshape(len(frames), -1, 5)
frames = np.fromfile('frames', 'f4')[:99 * 400 * 20].reshape(99, 400, 20)
indices = np.array(run('pvq-encode -q -c coder -l 15+5 -f text calls.ark', frames).split(), int).reshape(99, 400)
clean, muted, lost = decode(frames, indices), frames.copy(), indices.copy()
muted[:, 197:200], lost[:, 197:200] = [-100] + [0] * 19, -1
for event, y in ('muted', decode(muted, lost)[:, 200:]), ('late join', decode(frames[:, 200:], indices[:, 200:])):
    gap = np.linalg.norm(y - clean[:, 200:], axis=2)
    rms = np.sqrt(np.mean(gap ** 2, axis=0))
    print(f'# {event}: rms {rms[0]:.2f} dB at first, {rms[50]:.3f} after 1 s; worst frame from then on {gap[:, 50:].max():.2f}')
    assert rms[0] > 1 and rms[50:].max() < 0.5"
    echo "$output" >&3
}
