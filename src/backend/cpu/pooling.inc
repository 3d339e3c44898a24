// These kernels run before and after the product of image patches and filters.

void contrasts(ConstBlock patches, std::size_t values, std::size_t positions, float least_variance,
               float* out) {
  const Floats per_value(1 / static_cast<float>(values));
  for (std::size_t x = 0; x < positions; x += lanes) {
    Floats sum(0);
    Floats squares(0);
    for (std::size_t i = 0; i < values; ++i) {
      const Floats value = Floats::load(patches[i] + x);
      sum = sum + value;
      squares = mul_add(value, value, squares);
    }
    const Floats variance = (squares - sum * sum * per_value) * per_value;
    (Floats(1) / sqrt(variance + Floats(least_variance))).store(out + x);
  }
}

void pool(const Pooling& job) {
  for (std::size_t k = 0; k < job.filters; k += lanes) {
    const Floats bias = Floats::load(job.biases + k);
    const Floats threshold(job.threshold);
    Floats above(0);
    Floats below(0);
    for (std::size_t x = 0; x < job.positions; ++x) {
      const Floats response =
          mul_add(Floats::load(job.responses[x] + k), Floats(job.scales[x]), bias);
      above = above + max(response - threshold, Floats(0));
      below = below - min(response + threshold, Floats(0));
    }
    float* sums = job.sums + k;
    mul_add(above, Floats(job.weight), Floats::load(sums)).store(sums);
    mul_add(below, Floats(job.weight), Floats::load(sums + job.filters)).store(sums + job.filters);
  }
}
