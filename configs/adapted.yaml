# The best search: a pretrained encoder, kept as a channel beside a trained word channel.
# Give data.corpus by --set. For text that is not English, set teacher.model too.
embedding:
  size: 512
model:
  word_share: 1
teacher:
  model: hf:sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  keep: true
