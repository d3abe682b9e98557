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
  vocab_size: 20000
  min_count: 1
  max_count: null
embedding:
  size: 6
  init: word-channel
  trainable: false
  expand: false
model:
  encoder: gru
  layers: 1
  hidden_size: 4
  bidirectional: true
  pooling:
  - mean
  - max
  decoder: gru
  decoder_size: 192
  conditional: true
  attention: false
  word_share: auto
objective:
  decoders: 0.0
  contrastive: 0.3
  teacher: 1.0
train:
  start_from: null
  batch_size: 4
  max_steps: 4
  max_epochs: 6.0
  max_minutes: null
  patience: 3
  learning_rate: 0.003
  decay_steps: 1200
  clip_norm: 5.0
  dropout: 0.1
  scheduled_sampling: 0
  softmax: sampled
  sampled_words: 512
  kernel: fast
  checkpoint_every: 4
  log_every: 50
teacher:
  model: ../../../teachers/bert
  keep: false
  budget: 1000
