# Sequence to sequence with attention, sized for Multi30k. Give data.corpus.source,
# data.corpus.target, data.dev.source and data.dev.target by --set.
data:
  format: pairs
  max_length: 50
  min_count: 2  # so that a vocabulary of words meets the unknown word in training
embedding:
  size: 128
model:
  hidden_size: 384
  bidirectional: true
  pooling: last
  decoder_size: 256
  attention: true
train:
  batch_size: 64
  learning_rate: 0.004
  dropout: 0.3
  sampled_words: 1024
  max_epochs: 6
  max_steps: 1950
