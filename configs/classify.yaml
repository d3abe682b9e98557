# A classifier, in any language: a GRU joined with the word channel.
# Give data.corpus and data.label_field by --set, and data.text_field unless it is `text`.
# It gains from embedding.init (a file of word vectors) or teacher.model, if you give one.
model:
  hidden_size: 384
  pooling: max
  decoder_size: 64
  word_share: 0.5
objective:
  labels: 1
  decoders: auto  # the skip-thought loss, if some rows have no label
  contrastive: 0
  teacher: 0  # a teacher gives the first word vectors, and labels the rows that have none
train:
  batch_size: 64
  learning_rate: 0.005
  dropout: 0.3
  sampled_words: 256
  max_epochs: 30
  max_steps: auto  # 1,600, or as many as it takes to read every row
  patience: null
  checkpoint_every: 800
  log_every: 100
teacher:
  budget: 150000
