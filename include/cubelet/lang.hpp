// The kernel language alone, for files that define kernels and launch none.
#pragma once

#include <cubelet/core/error.hpp>
#include <cubelet/lang/atomic.hpp>
#include <cubelet/lang/call.hpp>
#include <cubelet/lang/cluster.hpp>
#include <cubelet/lang/comptime.hpp>
#include <cubelet/lang/control.hpp>
#include <cubelet/lang/debug.hpp>
#include <cubelet/lang/functions.hpp>
#include <cubelet/lang/maths.hpp>
#include <cubelet/lang/matrix.hpp>
#include <cubelet/lang/memory.hpp>
#include <cubelet/lang/packed.hpp>
#include <cubelet/lang/position.hpp>
#include <cubelet/lang/tensor_map.hpp>
#include <cubelet/lang/tensor_view.hpp>
#include <cubelet/lang/together.hpp>
#include <cubelet/lang/var.hpp>
