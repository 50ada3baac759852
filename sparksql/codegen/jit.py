"""Turns modules into callable machine code, looking in the caches before it builds any IR."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from sparksql.codegen.cache import CodeCache, Compiled, default_folder, source_digest
from sparksql.codegen.ir import Code, Operand, Value, new_module

ENTRY = "entry"
_MOST_LOADED = 2000
_C_FUNCTIONS = ("memcmp", "memcpy", "memset", "bcmp", "clock_gettime")
_HELPERS: dict[str, Helper] = {}


class NativeFunction:
    """A loaded function of I64s, which runs without the GIL. Its code stays in memory as long as this object."""

    def __init__(self, library: Any, facts: dict[str, Any]) -> None:
        self._library, self.facts = library, facts
        self.address: int = library[ENTRY]
        self.call = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * facts["arity"])(self.address)


class _Jit:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._cpu, self._features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        self._machine = self._new_machine()
        self._linker = llvm.create_lljit_compiler(self._new_machine(), use_jit_link=True)
        self._new_library_name = map("library{}".format, itertools.count()).__next__
        self._salt = f"{source_digest()} {llvmlite.__version__} {self._machine.triple} {self._cpu} {self._features}"
        self._disk = CodeCache(default_folder())
        self._loaded: OrderedDict[str, NativeFunction] = OrderedDict()
        self._lock = threading.RLock()
        self.compilations = 0

    def _new_machine(self) -> Any:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(self._cpu, self._features, opt=1, reloc="pic", codemodel="small")

    def load(self, shape: str, generate: Callable[[Any], dict[str, Any]]) -> NativeFunction:
        function = self._loaded.get(shape)
        if function is not None:
            return function
        with self._lock:
            if shape not in self._loaded:
                key = hashlib.sha256(f"{self._salt} {shape}".encode()).hexdigest()
                compiled = self._disk.get(key)
                if compiled is None:
                    self._disk.put(key, compiled := self._compile(generate))
                self._loaded[shape] = self._link(compiled)
                if len(self._loaded) > _MOST_LOADED:
                    self._loaded.popitem(last=False)
            return self._loaded[shape]

    def _compile(self, generate: Callable[[Any], dict[str, Any]]) -> Compiled:
        module = new_module()
        module.triple, module.data_layout = self._machine.triple, str(self._machine.target_data)
        facts = generate(module)
        facts["arity"] = len(module.globals[ENTRY].args)
        facts["helpers"] = [name for name in module.globals if name in _HELPERS]
        with llvm.create_context() as context, llvm.parse_assembly(str(module), context) as parsed:
            parsed.verify()
            # The loops are written in their final shape, so the costly loop passes would find nothing to do.
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            passes.add_instruction_combine_pass()
            passes.add_simplify_cfg_pass()
            passes.run(parsed, llvm.create_pass_builder(self._machine, llvm.create_pipeline_tuning_options(1)))
            self.compilations += 1
            return Compiled(self._machine.emit_object(parsed), facts)

    def _link(self, compiled: Compiled) -> NativeFunction:
        library = llvm.JITLibraryBuilder().add_object_img(compiled.image).export_symbol(ENTRY)
        for name in compiled.facts["helpers"]:
            library.import_symbol(name, _HELPERS[name].native.address)
        for name, address in _c_addresses().items():
            library.import_symbol(name, address)
        return NativeFunction(library.link(self._linker, self._new_library_name()), compiled.facts)


@functools.cache
def _c_addresses() -> dict[str, int]:
    process = ctypes.CDLL(None)
    return {name: ctypes.cast(process[name], ctypes.c_void_p).value or 0 for name in _C_FUNCTIONS}


_jit_lock = threading.Lock()
_make_jit = functools.cache(_Jit)


def jit() -> _Jit:
    with _jit_lock:
        return _make_jit()


def load(shape: str, generate: Callable[[Any], dict[str, Any]]) -> NativeFunction:
    """The function `ENTRY` of the module that `generate` fills. `shape` must determine everything that it generates."""
    return jit().load(shape, generate)


class Helper:
    """A function that is compiled once, for Python and for other generated code to call."""

    def __init__(self, body: Callable[..., Operand | None], name: str | None = None) -> None:
        self._body, self.name = body, name or body.__name__
        self.__doc__ = body.__doc__
        _HELPERS[self.name] = self

    @property
    def native(self) -> NativeFunction:
        # Others link to its address, so the first one loaded is kept for good.
        return self.__dict__.get("_native") or self.__dict__.setdefault("_native", load(self.name, self._generate))

    def _generate(self, module: Any) -> dict[str, Any]:
        code = Code(module, ENTRY, self._body.__code__.co_argcount - 1)
        result = self._body(code, *code.args)
        code.finish(0 if result is None else result)
        return {}

    def __call__(self, *args: int) -> int:
        return self.native.call(*args)

    def emit(self, code: Code, *args: Operand) -> Value:
        return code.call(self.name, *args)
