// cuBLASLt is loaded at first use, so that a build with CUDA also starts on a machine without it.
#include <cublasLt.h>
#include <dlfcn.h>

#include <map>
#include <tuple>

#include "backend/cuda/gpu/runtime.cuh"

namespace polytome::cuda {
namespace {

void* open_library() {
  const std::string name = "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
  if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  throw UsageError("`device` is cuda, but cuBLASLt cannot be loaded (" + std::string(dlerror()) +
                   "); install NVIDIA's cuBLAS " + std::to_string(CUBLAS_VER_MAJOR) +
                   ", and add its folder to LD_LIBRARY_PATH");
}

struct Library {
  void* library = open_library();

  template <class Function>
  Function* find(const char* name) const {
    if (void* address = dlsym(library, name)) return reinterpret_cast<Function*>(address);
    throw UsageError(std::string("`device` is cuda, but this cuBLASLt lacks ") + name);
  }

#define POLYTOME_FIND(name) \
  decltype(cublasLt##name)* name = find<decltype(cublasLt##name)>("cublasLt" #name)
  POLYTOME_FIND(Create);
  POLYTOME_FIND(GetStatusString);
  POLYTOME_FIND(Matmul);
  POLYTOME_FIND(MatmulAlgoGetHeuristic);
  POLYTOME_FIND(MatmulDescCreate);
  POLYTOME_FIND(MatmulDescDestroy);
  POLYTOME_FIND(MatmulDescSetAttribute);
  POLYTOME_FIND(MatmulPreferenceCreate);
  POLYTOME_FIND(MatmulPreferenceDestroy);
  POLYTOME_FIND(MatmulPreferenceSetAttribute);
  POLYTOME_FIND(MatrixLayoutCreate);
  POLYTOME_FIND(MatrixLayoutDestroy);
#undef POLYTOME_FIND
};

const Library& blas() {
  static const Library library;
  return library;
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error(std::string("cuBLASLt failed: ") + blas().GetStatusString(status));
}

/// All threads share one handle, as cuBLASLt allows. It is never destroyed, because that waits for
/// the whole device, which is forbidden while any stream records a graph.
cublasLtHandle_t handle() {
  static const cublasLtHandle_t only = [] {
    cublasLtHandle_t made = nullptr;
    check(blas().Create(&made));
    return made;
  }();
  return only;
}

/// Returns the descriptor that create(&descriptor, arguments...) makes.
template <class Descriptor, class... Parameters, class... Arguments>
std::shared_ptr<Descriptor> make(cublasStatus_t (*create)(Descriptor**, Parameters...),
                                 cublasStatus_t (*destroy)(Descriptor*), Arguments... arguments) {
  Descriptor* made = nullptr;
  check(create(&made, arguments...));
  return {made, destroy};
}

constexpr std::uint64_t workspace_bytes = 32 << 20;  // NVIDIA recommends this much for Hopper.

/// A plan holds cuBLASLt's descriptors for one shape of product. The library is column-major, so it
/// sees each matrix transposed and is asked for cᵀ = bᵀ · aᵀ.
struct Plan {
  explicit Plan(const Product& product)
      : description(make(blas().MatmulDescCreate, blas().MatmulDescDestroy,
                         product.precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                              : CUBLAS_COMPUTE_32F,
                         CUDA_R_32F)),
        a(layout_of(product.a, product.rows, product.depth, product.precision == Precision::bf16)),
        b(layout_of(product.b, product.depth, product.columns,
                    product.precision == Precision::bf16)),
        c(layout_of(product.c, product.rows, product.columns, product.rounds)) {
    for (const auto& [attribute, operand] : {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, product.b),
                                             {CUBLASLT_MATMUL_DESC_TRANSB, product.a}}) {
      const std::int32_t operation = operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
      check(blas().MatmulDescSetAttribute(description.get(), attribute, &operation,
                                          sizeof operation));
    }
    const auto wishes = make(blas().MatmulPreferenceCreate, blas().MatmulPreferenceDestroy);
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(blas().MatmulPreferenceSetAttribute(wishes.get(), attribute, &value, sizeof value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    // Where the depth is split, its parts are added in float32 and in a fixed order.
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    // The library's first choice is taken. Timing several would let one seed give several models.
    int found = 0;
    check(blas().MatmulAlgoGetHeuristic(handle(), description.get(), b.get(), a.get(), c.get(),
                                        c.get(), wishes.get(), 1, &choice, &found));
    if (found == 0) check(CUBLAS_STATUS_NOT_SUPPORTED);
  }

  static std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout_of(Product::Operand operand, int rows,
                                                                 int columns, bool is_rounded) {
    if (operand.transposed) std::swap(rows, columns);
    return make(blas().MatrixLayoutCreate, blas().MatrixLayoutDestroy,
                is_rounded ? CUDA_R_16BF : CUDA_R_32F, columns, rows, operand.stride);
  }

  std::shared_ptr<cublasLtMatmulDescOpaque_t> description;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a, b, c;
  cublasLtMatmulHeuristicResult_t choice{};
};

auto shape_of(const Product& p) {
  return std::tuple(p.rows, p.columns, p.depth, p.a.stride, p.b.stride, p.c.stride, p.a.transposed,
                    p.b.transposed, p.precision, p.rounds);
}

}  // namespace

void require_blas() { blas(); }

struct Products::State {
  cudaStream_t stream;
  std::shared_ptr<std::byte> workspace = allocate_on_device(workspace_bytes, stream);
  std::map<decltype(shape_of({})), Plan> plans;
};

Products::Products(cudaStream_t stream) : state_(new State{stream}) {}
Products::~Products() = default;

void Products::multiply(const Product& product) {
  constexpr std::size_t most_plans = 256;  // A model that predicts may see any number of rows.
  if (state_->plans.size() > most_plans) state_->plans.clear();
  const Plan& plan = state_->plans.try_emplace(shape_of(product), product).first->second;
  const float one = 1;
  const float kept = product.adds ? 1 : 0;
  check(blas().Matmul(handle(), plan.description.get(), &one, product.b.values, plan.b.get(),
                      product.a.values, plan.a.get(), &kept, product.c.values, plan.c.get(),
                      product.c.values, plan.c.get(), &plan.choice.algo, state_->workspace.get(),
                      workspace_bytes, state_->stream));
}

}  // namespace polytome::cuda
