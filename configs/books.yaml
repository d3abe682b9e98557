# The best features for classifying, from a large corpus and pretrained word vectors.
# Give data.corpus, data.dev and embedding.init by --set.
embedding:
  trainable: false
  expand: true
model:
  hidden_size: 600
  bidirectional: true
  pooling: [mean, max]
  word_share: 0.5  # chosen on the standard tasks, not for search
  decoder_size: 192
objective:
  decoders: 1
  contrastive: 1
train:
  learning_rate: 0.001
  dropout: 0
  max_epochs: 6
  max_steps: 6000
  checkpoint_every: 2000
