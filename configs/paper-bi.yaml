# bi-skip (Kiros et al. 2015): 1,200 units each way. Give data.corpus.
# Afterwards, `skipthought expand` adds the large vocabulary and `combine` joins it to paper-uni.
data:
  vocab_size: 20000
embedding:
  init: random
  size: 620
model:
  hidden_size: 2400
  bidirectional: true
  pooling: last
  decoder_size: 2400
  word_share: 0
objective:
  decoders: 1
  contrastive: 0
train:
  batch_size: 128
  learning_rate: 0.0005
  max_epochs: 1
  patience: null
  clip_norm: 10
  dropout: 0
  softmax: full
  checkpoint_every: 5000
