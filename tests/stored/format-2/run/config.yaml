seed: 1
data:
  corpus:
  - ../documents.csv
  dev: null
  format: null
  text_field: text
  encoding: utf-8
  tokenizer: words
  lowercase: true
  max_length: 30
  vocab_size: 60
  min_count: 1
  max_count: null
embedding:
  size: 4
  init: random
  trainable: true
  expand: false
model:
  encoder: lstm
  layers: 2
  hidden_size: 4
  bidirectional: true
  pooling:
  - mean
  - max
  decoder: lstm
  decoder_size: 3
  conditional: true
  attention: false
  word_share: auto
objective:
  decoders: 1.0
  contrastive: 1.0
train:
  start_from: null
  batch_size: 4
  max_steps: 10
  max_epochs: null
  max_minutes: null
  patience: null
  learning_rate: 0.01
  decay_steps: 20
  clip_norm: 5.0
  dropout: 0.1
  scheduled_sampling: 0
  softmax: sampled
  sampled_words: 512
  kernel: fast
  checkpoint_every: 1000
  log_every: 1
