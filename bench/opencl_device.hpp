// The first OpenCL CPU device that the environment offers.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <fstream>
#include <span>
#include <sstream>

namespace bench {

class OpenclDevice {
 public:
  /// The kernels' source is these files, one after another.
  explicit OpenclDevice(std::initializer_list<const char*> files)
      : context_(CL_DEVICE_TYPE_CPU), device_(context_.getInfo<CL_CONTEXT_DEVICES>().at(0)), queue_(context_) {
    std::ostringstream text;
    for (const char* file : files) text << std::ifstream(file).rdbuf();
    source_ = text.str();
  }

  std::string description() const {
    return device_.getInfo<CL_DEVICE_NAME>() + ", driver " + device_.getInfo<CL_DRIVER_VERSION>();
  }

  /// The source sees the macros `KERNEL_name` and `UNROLL`.
  cl::Kernel build(const std::string& name, bool unroll, const std::string& options = "") const {
    const cl::Program program(context_,
                              (unroll ? "#define UNROLL _Pragma(\"unroll\")\n" : "#define UNROLL\n") + source_);
    try {
      program.build(("-DKERNEL_" + name + " " + options).c_str());
    } catch (const cl::BuildError&) {
      throw std::runtime_error(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
    }
    return {program, name.c_str()};
  }

  void run(const cl::Kernel& kernel, const cl::NDRange& all, const cl::NDRange& group) const {
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, all, group);
    queue_.finish();
  }

  cl::Buffer empty(std::size_t bytes) const { return {context_, 0, bytes}; }
  void clear(const cl::Buffer& buffer, std::size_t bytes) const {
    queue_.enqueueFillBuffer(buffer, cl_uchar{0}, 0, bytes);
  }

  template <class T>
  cl::Buffer upload(std::span<const T> values) const {
    return {context_, CL_MEM_COPY_HOST_PTR, values.size_bytes(), const_cast<T*>(values.data())};
  }

  template <class T>
  std::vector<T> download(const cl::Buffer& buffer, std::size_t count) const {
    std::vector<T> values(count);
    queue_.enqueueReadBuffer(buffer, CL_TRUE, 0, count * sizeof(T), values.data());
    return values;
  }

 private:
  cl::Context context_;
  cl::Device device_;
  cl::CommandQueue queue_;
  std::string source_;
};

}  // namespace bench
