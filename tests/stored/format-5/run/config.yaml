seed: 1
data:
  corpus:
  - ../rows.csv
  dev: null
  format: null
  text_field: text
  label_field: label
  label_separator: auto
  classes: null
  id_field: null
  queries: null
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
  hidden_size: 4
  bidirectional: true
  pooling:
  - max
  decoder: gru
  decoder_size: 2
  conditional: true
  attention: false
  word_share: 0.5
objective:
  decoders: auto
  contrastive: 0.0
  teacher: 0.0
  labels: 1.0
train:
  start_from: null
  batch_size: 4
  max_steps: 10
  max_epochs: null
  max_minutes: null
  patience: null
  learning_rate: 0.005
  decay_steps: 100
  clip_norm: 5.0
  dropout: 0.3
  scheduled_sampling: 0.0
  softmax: sampled
  sampled_words: 256
  kernel: fast
  checkpoint_every: 800
  log_every: 100
teacher:
  model: null
  prompts: null
  keep: auto
  budget: 150000
