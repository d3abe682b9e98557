seed: 1
data:
  corpus:
    source: ../pairs.de
    target: ../pairs.en
  dev:
    source: ../pairs.de
    target: ../pairs.en
  format: pairs
  text_field: text
  encoding: utf-8
  tokenizer: words
  lowercase: true
  max_length: 30
  vocab_size: 30
  min_count: 1
  max_count: null
embedding:
  size: 4
  init: random
  trainable: true
  expand: false
model:
  hidden_size: 4
  bidirectional: true
  pooling:
  - last
  decoder_size: 3
  conditional: true
  attention: true
  word_share: 0.5
objective:
  decoders: 1.0
  contrastive: 0.0
train:
  batch_size: 8
  max_steps: 10
  max_epochs: null
  max_minutes: null
  patience: null
  learning_rate: 0.01
  decay_steps: 20
  clip_norm: 5.0
  dropout: 0.1
  softmax: sampled
  sampled_words: 16
  kernel: fast
  checkpoint_every: 1000
  log_every: 1
