# The shape that docs/reference/performance.md times. Give data.corpus, data.dev and embedding.init by --set.
data:
  max_length: 30
  vocab_size: 20000
embedding:
  size: 300
  trainable: true
model:
  hidden_size: 512
  bidirectional: false
  pooling: last
  decoder_size: 512
  word_share: 0.5
objective:
  decoders: 1
  contrastive: 0
train:
  batch_size: 128
  dropout: 0
  learning_rate: 0.003
  decay_steps: 2200
  checkpoint_every: 500
  max_minutes: 10
