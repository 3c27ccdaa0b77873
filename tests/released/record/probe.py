"""Prints a Rust library that uses every public item of some crates, as their rustdoc JSON has it.

Whatever still compiles this library has kept those names, signatures and traits. So the compiler
decides what is compatible, such as a move behind a re-export, or a new parameter with a default.

Usage: probe.py CRATE.json...
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from syntax import Generics, Json, Syntax, angled, variant

# The standard library's unstable traits, which rustdoc lists and no program can name.
UNSTABLE = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}

# Rustdoc says where another crate defines an item. Most are public at that crate's root.
FOREIGN_CRATES = {"serde_core": "serde"}
FOREIGN_ITEMS = {
    "BoxFuture": "futures_util::future::BoxFuture",
    "Bytes": "axum::body::Bytes",
    "DeserializeOwned": "serde::de::DeserializeOwned",
    "LevelFilter": "tracing::level_filters::LevelFilter",
}

Origin = tuple[str, ...]


class Unnameable(Exception):
    """An item of ours that is private or hidden."""


def main(files: list[str]) -> None:
    names: dict[Origin, str] = {}
    crates = [Crate(json.loads(Path(file).read_bytes()), names) for file in files]
    for crate in crates:
        for code in crate.probes():
            # One line each, so that the compiler's excerpt says which item it is about.
            print(f"const _: () = {{ {code} }};")


def is_hidden(item: Json) -> bool:
    return {"other": "#[doc(hidden)]"} in item["attrs"]


def is_open(item: Json) -> bool:
    return "non_exhaustive" in item["attrs"]


class Crate:
    def __init__(self, docs: Json, names: dict[Origin, str]) -> None:
        """Adds the crate's public paths to `names`, which all the crates share."""
        self.index: Json = docs["index"]
        self.origins: Json = docs["paths"]
        self.names = names
        self.syntax = Syntax(self.path_of)
        root = self.index[str(docs["root"])]
        self.exports = list(self.exports_of(root, root["name"]))
        for path, id in self.exports:
            if str(id) in self.index:
                names.setdefault(self.origin(id), path)

    def origin(self, id: int) -> Origin:
        return tuple(self.origins[str(id)]["path"])

    def visible(self, ids: list[int | None]) -> list[Json]:
        items = (self.index.get(str(id)) for id in ids)
        return [item for item in items if item and not is_hidden(item)]

    def exports_of(self, module: Json, prefix: str) -> Iterator[tuple[str, int]]:
        for item in self.visible(module["inner"]["module"]["items"]):
            use = item["inner"].get("use")
            name, id = (use["name"], use["id"]) if use else (item["name"], item["id"])
            target = self.index.get(str(id))
            if item["visibility"] != "public" or (target and is_hidden(target)):
                continue
            is_glob = use and use["is_glob"]
            path = prefix if is_glob else f"{prefix}::{name}"
            if not is_glob:
                yield path, id
            if target and "module" in target["inner"]:
                yield from self.exports_of(target, path)

    def path_of(self, id: int) -> str:
        origin = self.origin(id)
        crate, name = origin[0], origin[-1]
        if origin in self.names:
            return self.names[origin]
        if crate.startswith("adcp_v"):
            return f"adcp::{crate.removeprefix('adcp_')}::{name}"
        if crate.startswith("adcp") or name in UNSTABLE:
            raise Unnameable("::".join(origin))
        if crate in ("alloc", "core", "std"):
            return f"std::{origin[1]}::{name}"
        return FOREIGN_ITEMS.get(name, f"{FOREIGN_CRATES.get(crate, crate)}::{name}")

    def probes(self) -> Iterator[str]:
        for path, id in self.exports:
            yield f"use {path};"
            if item := self.index.get(str(id)):
                yield from self.item(path, item)
        yield from sorted(self.trait_impls())

    def item(self, path: str, item: Json) -> Iterator[str]:
        kind, it = variant(item["inner"])
        match kind:
            case "function":
                yield from function(self.syntax, Generics(), path, it)
            case "constant":
                yield f"const _: {self.syntax.type(it['type'])} = {path};"
            case "static":
                yield f"fn f() -> *const {self.syntax.type(it['type'])} {{ &{path} }}"
            case "type_alias":
                own, meant = self.syntax.generics(it["generics"]), self.syntax.type(it["type"])
                yield f"fn f{own.names}(it: {path}{own.names}) -> {meant}{own.where} {{ it }}"
            case "struct" | "enum":
                yield self.contents(path, item)
                yield from self.inherent_items(path, it["impls"])
            case "trait":
                yield from self.trait(path, it)
            case "module" | "macro":
                pass
            case _:
                raise NotImplementedError(f"{path} is of the kind {kind}")

    def contents(self, path: str, item: Json) -> str:
        """A `match` that is as exhaustive as a user's may be, and gives each field's type."""
        kind, it = variant(item["inner"])
        own = self.syntax.generics(it["generics"])
        syntax = replace(self.syntax, self_type=path + own.names)
        if kind == "struct":
            arms = [self.arm(syntax, path, item)]
        else:
            variants = self.visible(it["variants"])
            arms = [self.arm(syntax, f"{path}::{each['name']}", each) for each in variants]
            arms += ["_ => {}"] * (is_open(item) or len(variants) < len(it["variants"]))
        body = f"match it {{ {' '.join(arms)} }}"
        return f"fn f{own.names}(it: {syntax.self_type}){own.where} {{ {body} }}"

    def arm(self, syntax: Syntax, path: str, item: Json) -> str:
        kind, it = variant(variant(item["inner"])[1]["kind"])
        ids = it if kind == "tuple" else it["fields"] if it else []
        fields = self.visible(ids)
        has_more = is_open(item) or len(fields) < len(ids)
        has_more |= isinstance(it, dict) and it["has_stripped_fields"]
        if has_more or isinstance(it, dict):
            named = [f"{each['name']}: ref _{each['name']}" for each in fields]
            pattern = f"{{ {', '.join(named + ['..'] * has_more)} }}"
        else:
            pattern = ", ".join(f"ref _{each['name']}" for each in fields)
            pattern = f"({pattern})" if kind == "tuple" else ""
        # A pointer, since a reference would also accept whatever dereferences to the type.
        types = (
            f"let _: *const {syntax.type(each['inner']['struct_field'])} = _{each['name']};"
            for each in fields
        )
        return f"{path}{pattern} => {{ {' '.join(types)} }}"

    def inherent_items(self, path: str, ids: list[int | None]) -> Iterator[str]:
        for block in self.visible(ids):
            impl = block["inner"]["impl"]
            if impl["trait"] is None:
                syntax = replace(self.syntax, self_type=self.syntax.type(impl["for"]))
                own = syntax.generics(impl["generics"])
                # Without the brackets, a new parameter's default does not apply, as for a user.
                owner = path if syntax.self_type == path else f"<{syntax.self_type}>"
                for member in self.visible(impl["items"]):
                    yield from associated(syntax, own, owner, member)

    def trait_impls(self) -> Iterator[str]:
        traits: dict[tuple[Generics, str], set[str]] = {}
        for item in self.visible(list(map(int, self.index))):
            impl = item["inner"].get("impl")
            if impl and impl["trait"] and not impl["blanket_impl"] and not impl["is_negative"]:
                with suppress(Unnameable):
                    own, subject, bound = self.trait_impl(impl)
                    traits.setdefault((own, subject), set()).add(bound)
        for (own, subject), bounds in traits.items():
            yield implements(own, subject, " + ".join(sorted(bounds)))

    def trait_impl(self, impl: Json) -> tuple[Generics, str, str]:
        syntax = replace(self.syntax, self_type=self.syntax.type(impl["for"]))
        types = [
            f"{each['name']} = {syntax.type(each['inner']['assoc_type']['type'])}"
            for each in self.visible(impl["items"])
            if "assoc_type" in each["inner"]
        ]
        bound = replace(syntax, elided="'any").path(impl["trait"], types)
        own = syntax.generics(impl["generics"])
        # An impl for a reference takes it for granted that the referent lives long enough.
        if lifetime := impl["for"].get("borrowed_ref", {}).get("lifetime"):
            own += Generics(predicates=tuple(f"{name}: {lifetime}" for name in own.types))
        return own, syntax.self_type, f"for<'any> {bound}" if "'any" in bound else bound

    def trait(self, path: str, it: Json) -> Iterator[str]:
        own = self.syntax.generics(it["generics"])
        bound, syntax = path + own.names, replace(self.syntax, self_type="This")
        user = own + Generics(types=("This",), predicates=(f"This: {bound}",))
        members = self.visible(it["items"])
        for member in members:
            yield from associated(syntax, user, f"<This as {bound}>", member)
        if it["is_dyn_compatible"]:
            yield f"fn f{own.names}(_: &dyn {bound}){own.where} {{}}"

        supertraits = []
        for supertrait in it["bounds"]:
            with suppress(Unnameable):
                supertraits.append(syntax.bound(supertrait))
        if supertraits:
            yield implements(user, "This", " + ".join(supertraits))

        is_sealed = len(supertraits) < len(it["bounds"]) or len(members) < len(it["items"])
        if not is_sealed:
            # An impl of only what was required, on a type with only what was required.
            own += Generics(
                types=("This",), predicates=(f"Self: {self.syntax.bounds(it['bounds'])}",)
            )
            body = " ".join(required(self.syntax, member) for member in members)
            impl = f"impl{own.names} {bound} for Own<This>{own.where} {{ {body} }}"
            yield f"struct Own<This>(This); {impl}"


def implements(own: Generics, subject: str, bound: str) -> str:
    needing = Generics(types=("Subject",), predicates=(f"Subject: ?Sized + {bound}",)) + own
    call = f"need::{angled([subject, *own.arguments])}()"
    return f"fn need{needing.names}(){needing.where} {{}} fn f{own.names}(){own.where} {{ {call} }}"


def associated(syntax: Syntax, own: Generics, owner: str, item: Json) -> Iterator[str]:
    path, (kind, it) = f"{owner}::{item['name']}", variant(item["inner"])
    if kind == "function":
        yield from function(syntax, own, path, it)
    elif kind == "assoc_const":
        yield f"fn f{own.names}() -> {syntax.type(it['type'])}{own.where} {{ {path} }}"
    else:
        yield implements(own, path, syntax.bounds(it["bounds"]))


def function(syntax: Syntax, outer: Generics, path: str, it: Json) -> Iterator[str]:
    """Functions that take the same arguments, and pass them on."""
    own = syntax.generics(it["generics"])
    generics, inputs, output = outer + own, it["sig"]["inputs"], it["sig"]["output"]
    has_self = bool(inputs) and inputs[0][0] == "self"
    # A free function has no `self` for the result to borrow from, so that lifetime gets a name.
    of_self = syntax
    if has_self and inputs[0][1].get("borrowed_ref", {"lifetime": ""})["lifetime"] is None:
        generics += Generics(lifetimes=("'this",))
        of_self = replace(syntax, elided="'this")

    def head(generics: Generics, result: str = "", further: str = "") -> str:
        syntaxes = (
            replace(of_self if name == "self" else syntax, further=further) for name, _ in inputs
        )
        parameters = (f"_{n}: {each.type(inputs[n][1])}" for n, each in enumerate(syntaxes))
        return f"fn f{generics.names}({', '.join(parameters)}){result}{generics.where}"

    turbofish = f"::{angled(own.arguments)}" if own.arguments else ""
    call = f"{path}{turbofish}({', '.join(f'_{n}' for n in range(len(inputs)))})"
    result = f" -> {of_self.type(output)}" if output else ""
    if it["header"]["is_async"]:
        yield f"async {head(generics, result)} {{ {call}.await }}"
        sendable = generics + Generics(
            predicates=tuple(f"{name}: Send + Sync" for name in generics.types)
        )
        body = f"fn need(_: impl Send) {{}} need({call})"
        yield f"{head(sendable, further=' + Send + Sync')} {{ {body} }}"
    else:
        yield f"{'const ' * it['header']['is_const']}{head(generics, result)} {{ {call} }}"
    if not has_self:
        yield f"{head(generics)} {{ let _ = {call}; }}"


def required(syntax: Syntax, item: Json) -> str:
    """What an impl of a trait has to say for this item."""
    kind, it = variant(item["inner"])
    if kind != "function":
        raise NotImplementedError(f"an impl of {item['name']}, which is of the kind {kind}")
    if it["has_body"]:
        return ""
    own, output = syntax.generics(it["generics"]), it["sig"]["output"]
    parameters = ", ".join(f"{name}: {syntax.type(each)}" for name, each in it["sig"]["inputs"])
    result = f" -> {syntax.type(output)}" if output else ""
    body = "std::future::pending()" if result.startswith(" -> impl std::future") else "loop {}"
    return f"fn {item['name']}{own.names}({parameters}){result}{own.where} {{ {body} }}"


if __name__ == "__main__":
    main(sys.argv[1:])
