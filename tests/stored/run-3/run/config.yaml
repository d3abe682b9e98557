seed: 1
data:
  corpus:
  - ../sentences.txt
  dev:
  - ../sentences.txt
  format: sentences
  text_field: text
  label_field: null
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
  size: 4
  init: random
  trainable: true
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
  decoder_size: 3
  conditional: true
  attention: false
  word_share: 0.0
objective:
  decoders: 1.0
  contrastive: 1.0
  teacher: 1.0
  labels: null
train:
  start_from: null
  batch_size: 4
  max_steps: 10
  max_epochs: null
  max_minutes: null
  patience: 3
  learning_rate: 0.05
  decay_steps: 20
  clip_norm: 5.0
  dropout: 0.1
  scheduled_sampling: 0.0
  softmax: sampled
  sampled_words: 512
  kernel: fast
  precision: auto
  checkpoint_every: 1000
  keep_checkpoints: 2
  log_every: 1
teacher:
  model: null
  prompts: null
  keep: false
  budget: 3000000
