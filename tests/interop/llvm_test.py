"""Usage: llvm_test.py PROBE lavapipe|llvmlite

Cubelet's LLVM and another compile in turn in one process, whichever is loaded first. Both are loaded into the global
scope, where a symbol of one could stand in for the other's.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

Compile = Callable[[int], int]
"""Compiles a function that gives 49 plus this number, and calls it."""


def on_device(name: bytes) -> Compile:
    return lambda offset: int(ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL).compile_and_run(name, offset))


def load_cubelet() -> Compile:
    compile_and_run = on_device(b"cpu")
    assert compile_and_run(0) == 49
    return compile_and_run


def load_lavapipe() -> Compile:
    manifest = Path(os.environ["VK_DRIVER_FILES"])
    ctypes.CDLL(str(manifest.parent / json.loads(manifest.read_text())["ICD"]["library_path"]), ctypes.RTLD_GLOBAL)
    return on_device(b"vulkan")


def load_llvmlite() -> Compile:
    from llvmlite import binding

    ctypes.CDLL(binding.ffi.lib._name, ctypes.RTLD_GLOBAL)
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()

    def compile_and_run(offset: int) -> int:
        source = f"define i32 @f(i32 %x) {{\n %y = mul i32 %x, %x\n %z = add i32 %y, {offset}\n ret i32 %z\n}}"
        machine = binding.Target.from_default_triple().create_target_machine()
        engine = binding.create_mcjit_compiler(binding.parse_assembly(source), machine)
        return int(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(engine.get_function_address("f"))(7))

    assert compile_and_run(0) == 49
    return compile_and_run


def copies_of_llvm() -> set[str]:
    return set(re.findall(r"/\S*/lib(?:LLVM[-.]|llvmlite)\S*", Path("/proc/self/maps").read_text()))


def run(order: list[str]) -> None:
    loaders = {"cubelet": load_cubelet, "lavapipe": load_lavapipe, "llvmlite": load_llvmlite}
    if "llvmlite" in order:
        ctypes.CDLL(f"{sys.prefix}/lib/libstdc++.so.6")  # It needs its own, which is newer than the system's.
    compilers = []
    for name in order:
        before = copies_of_llvm()
        compilers.append(loaders[name]())
        assert copies_of_llvm() > before, f"{name} brought no LLVM of its own"
    for offset in (1, 2):
        assert [compile_and_run(offset) for compile_and_run in compilers] == [49 + offset] * 2
    print(f"{' before '.join(order)}: {sorted(copies_of_llvm())}")


if __name__ == "__main__":
    if len(sys.argv) == 4:
        run(sys.argv[2:])
    else:
        probe, other = sys.argv[1:]
        for pair in (["cubelet", other], [other, "cubelet"]):
            subprocess.run([sys.executable, "-B", __file__, probe, *pair], check=True)
