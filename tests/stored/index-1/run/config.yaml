seed: 1
data:
  corpus:
  - ../pages
  dev: null
  format: null
  text_field: text
  encoding: utf-8
  tokenizer: words
  lowercase: true
  max_length: 30
  vocab_size: 20000
  min_count: 1
  max_count: null
embedding:
  size: 2
  init: word-channel
  trainable: true
  expand: false
model:
  encoder: gru
  layers: 1
  hidden_size: 512
  bidirectional: true
  pooling:
  - mean
  - max
  decoder: gru
  decoder_size: 192
  conditional: true
  attention: false
  word_share: 1.0
objective:
  decoders: 1.0
  contrastive: 1.0
  teacher: 1.0
train:
  start_from: null
  batch_size: 128
  max_steps: null
  max_epochs: 3
  max_minutes: null
  patience: 3
  learning_rate: 0.003
  decay_steps: null
  clip_norm: 5.0
  dropout: 0.1
  scheduled_sampling: 0
  softmax: sampled
  sampled_words: 512
  kernel: fast
  checkpoint_every: 1000
  log_every: 50
teacher:
  model: null
  keep: false
  budget: 3000000
