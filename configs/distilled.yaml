# A fast encoder that learns from a pretrained one, and then runs on NumPy alone.
# Give data.corpus by --set. For text that is not English, set teacher.model too.
# With model.word_share 1 it trains no network, and needs no TensorFlow.
embedding:
  size: 512
  trainable: false
model:
  hidden_size: 384
objective:
  decoders: 0
  contrastive: 0.3
train:
  batch_size: 64
  learning_rate: 0.003
  max_epochs: 6
  max_steps: 1200
  checkpoint_every: 1200
teacher:
  model: hf:sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  keep: false
  budget: 3000000
