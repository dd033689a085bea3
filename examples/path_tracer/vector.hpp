// A point, a direction or a colour, in memory and in a kernel.
#pragma once

#include <cubelet/cubelet.hpp>

namespace tracer {

using cubelet::F32, cubelet::Var;

/// A plain struct, which buffers and arguments can hold.
struct Triple {
  float x = 0, y = 0, z = 0;
};

/// A struct of traced values, which is ordinary C++.
struct Vector {
  F32 x, y, z;

  friend Vector operator+(const Vector& a, const Vector& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend Vector operator-(const Vector& a, const Vector& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend Vector operator*(const Vector& a, const Vector& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
  friend Vector operator*(const Vector& a, const F32& b) { return {a.x * b, a.y * b, a.z * b}; }
  friend F32 dot(const Vector& a, const Vector& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  friend Vector unit(const Vector& a) { return a * cubelet::rsqrt(dot(a, a)); }
  friend Vector cross(const Vector& a, const Vector& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
};

inline Vector load(const Var<Triple>& from) {
  return {from.field(&Triple::x), from.field(&Triple::y), from.field(&Triple::z)};
}

inline void store(Var<Triple>& to, const Vector& from) {
  to.field(&Triple::x) = from.x;
  to.field(&Triple::y) = from.y;
  to.field(&Triple::z) = from.z;
}

}  // namespace tracer
