# Which way is anything moving? One frame cannot say, so the network sees two.
# The frames are synthetic: surveillance_frames.py draws them. For a camera's frames, start with
# {use: read.images, path: frames.csv, target: motion, types: {motion: bits}}.
plugins: [surveillance_frames.py]
stages:
  - {id: read, use: surveillance.frames, count: 6000}
  - {use: split.time, validation: 0.15, test: 0.15}
  - {use: scale.divide, by: 255}
  - {use: time.window, size: 2}                                  # two 10x10 frames are 200 inputs
  - {id: net, use: train.bpn, hidden: [128], multilabel: true}   # 4 directions in 4 quadrants
  - {use: evaluate.classification}
