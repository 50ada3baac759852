"""Turns modules into callable machine code, looking in the caches before it builds any IR."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

import llvmlite
import llvmlite.binding as llvm

from sparksql.codegen.cache import CodeCache, Compiled, default_folder, source_digest
from sparksql.codegen.ir import ENTRY, Code, Operand, Value, new_module
from sparksql.collector import collector_paused
from sparksql.errors import internal_error
from sparksql.lazy import cached_property

T = TypeVar("T")

_MOST_LOADED = 5000
_C_FUNCTIONS = ("memcmp", "memcpy", "memset", "bcmp", "clock_gettime")
_HELPERS: dict[str, Helper] = {}


class NativeFunction:
    """A loaded function of I64s, which runs without the GIL. Its code stays in memory as long as this object."""

    def __init__(self, library: Any, facts: dict[str, Any]) -> None:
        self._library, self.facts = library, facts
        self.address: int = library[ENTRY]
        self._signature = [ctypes.c_int64] * (1 + facts["arity"])
        self.call = ctypes.CFUNCTYPE(*self._signature)(self.address)

    @cached_property
    def call_with_gil(self) -> Callable[..., int]:
        return ctypes.PYFUNCTYPE(*self._signature)(self.address)


class _Trimmed(Exception):
    """The cache on disk has a shape but has lost one of its parts."""


def _trimmed() -> Compiled:
    raise _Trimmed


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
        self._loaded: OrderedDict[str, Any] = OrderedDict()
        self._lock = threading.RLock()
        self.compilations = 0

    def _new_machine(self) -> Any:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(self._cpu, self._features, opt=1, reloc="pic", codemodel="small")

    def load(self, shape: str, generate: Callable[[Any], dict[str, Any]]) -> NativeFunction:
        def compile_() -> Compiled:
            module = new_module()
            facts = generate(module)
            return self._compile(module, str(module), facts)

        return self._remembered(shape, lambda: self._link(self._stored(self._key(shape), compile_)))

    def load_parts(
        self,
        shape: str,
        generate: Callable[[], tuple[list[Any], dict[str, Any]]],
        assemble: Callable[[list[NativeFunction], dict[str, Any]], T],
    ) -> T:
        """For a shape that is several modules. Each is known by its text, so it is compiled once for all shapes."""

        def load() -> T:
            key = self._key(shape)
            if whole := self._disk.get(key):
                with contextlib.suppress(_Trimmed):
                    return assemble([self._part(part, _trimmed) for part in whole.facts["parts"]], whole.facts)
            with collector_paused():
                modules, facts = generate()
                texts = list(map(str, modules))
            facts["parts"] = list(map(self._key, texts))
            parts = [
                self._part(part, functools.partial(self._compile, module, text, {}))
                for part, module, text in zip(facts["parts"], modules, texts)
            ]
            self._disk.put(key, Compiled(b"", facts))
            return assemble(parts, facts)

        return self._remembered(shape, load)

    def _part(self, key: str, compile_: Callable[[], Compiled]) -> NativeFunction:
        return self._remembered(key, lambda: self._link(self._stored(key, compile_)))

    def _key(self, text: str) -> str:
        return hashlib.sha256(f"{self._salt} {text}".encode()).hexdigest()

    def _remembered(self, name: str, load: Callable[[], T]) -> T:
        loaded = self._loaded.get(name)
        if loaded is None:
            with self._lock:
                loaded = self._loaded[name] = self._loaded.get(name) or load()
                if len(self._loaded) > _MOST_LOADED:
                    self._loaded.popitem(last=False)
        return loaded

    def _stored(self, key: str, compile_: Callable[[], Compiled]) -> Compiled:
        compiled = self._disk.get(key)
        if compiled is None:
            self._disk.put(key, compiled := compile_())
        return compiled

    def _compile(self, module: Any, text: str, facts: dict[str, Any]) -> Compiled:
        facts["arity"] = len(module.globals[ENTRY].args)
        facts["helpers"] = [name for name in module.globals if name in _HELPERS]
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as parsed:
            parsed.triple, parsed.data_layout = self._machine.triple, str(self._machine.target_data)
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
        if _HELPERS.setdefault(self.name, self) is not self:  # code is cached and linked by the name
            raise internal_error(f"two helpers are named {self.name}")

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

    def briefly(self, *args: int) -> int:
        """For a call of a few microseconds. To get the GIL back from another thread would take longer."""
        return self.native.call_with_gil(*args)

    def emit(self, code: Code, *args: Operand) -> Value:
        return code.call(self.name, *args)
