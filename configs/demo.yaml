# A small model on the 300 news articles that come with gensim. It shows the workings, not quality.
data:
  corpus: gensim:lee
  vocab_size: 4000
embedding:
  size: 64
model:
  hidden_size: 128
  decoder_size: 128
train:
  kernel: seq2seq  # the plain TrainingHelper and dynamic_decode path
  batch_size: 32
  learning_rate: 0.005
