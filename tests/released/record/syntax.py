"""Writes rustdoc's JSON for types, bounds and generics back as Rust."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

Json = dict[str, Any]


def variant(value: Json | str) -> tuple[str, Any]:
    """The name and contents of one of rustdoc's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def angled(parts: Iterable[str]) -> str:
    text = ", ".join(parts)
    return text and f"<{text}>"


@dataclass(frozen=True)
class Generics:
    lifetimes: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    predicates: tuple[str, ...] = ()
    # Each with its type.
    constants: tuple[tuple[str, str], ...] = ()

    def __add__(self, other: "Generics") -> "Generics":
        return Generics(
            self.lifetimes + other.lifetimes,
            self.types + other.types,
            self.predicates + other.predicates,
            self.constants + other.constants,
        )

    @property
    def names(self) -> str:
        constants = (f"const {name}: {type}" for name, type in self.constants)
        return angled((*self.lifetimes, *self.types, *constants))

    @property
    def arguments(self) -> tuple[str, ...]:
        """What a caller may name in a turbofish."""
        return (*self.types, *(name for name, _ in self.constants))

    @property
    def where(self) -> str:
        return f" where {', '.join(self.predicates)}" if self.predicates else ""


@dataclass(frozen=True)
class Syntax:
    path_of: Callable[[int], str]
    self_type: str = "Self"
    # What an elided lifetime is written as.
    elided: str = "'_"
    # What each `impl Trait` is given as a further bound.
    further: str = ""

    def type(self, value: Json) -> str:
        kind, it = variant(value)
        match kind:
            case "resolved_path":
                return self.path(it)
            case "generic":
                return self.self_type if it == "Self" else str(it)
            case "primitive":
                return "!" if it == "never" else str(it)
            case "tuple":
                return f"({''.join(f'{self.type(each)},' for each in it)})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "borrowed_ref":
                mutable = "mut " * it["is_mutable"]
                return f"&{self.lifetime(it['lifetime'])} {mutable}({self.type(it['type'])})"
            case "impl_trait":
                return f"impl {self.bounds(it)}{self.further}"
            case "dyn_trait":
                lifetime = [self.lifetime(it["lifetime"])] if it["lifetime"] else []
                return "dyn " + " + ".join([*map(self.trait, it["traits"]), *lifetime])
            case "qualified_path":
                owner = self.type(it["self_type"])
                return f"<{owner} as {self.path(it['trait'])}>::{it['name']}"
        raise NotImplementedError(f"a type of the kind {kind}")

    def lifetime(self, name: str | None) -> str:
        return self.elided if name in (None, "'_") else str(name)

    def path(self, path: Json, more: Iterable[str] = ()) -> str:
        name = self.path_of(path["id"])
        kind, it = variant(path["args"] or {"angle_bracketed": {"args": [], "constraints": []}})
        if kind == "parenthesized":
            # Lifetimes that are elided here belong to the closure.
            inner = replace(self, elided="'_")
            output = f" -> ({inner.type(it['output'])})" if it["output"] else ""
            return f"{name}({', '.join(map(inner.type, it['inputs']))}){output}"
        arguments = [*map(self.argument, it["args"]), *map(self.constraint, it["constraints"])]
        return name + angled([*arguments, *more])

    def argument(self, argument: Json) -> str:
        kind, it = variant(argument)
        return self.lifetime(it) if kind == "lifetime" else self.type(it)

    def constraint(self, constraint: Json) -> str:
        kind, it = variant(constraint["binding"])
        binding = f" = {self.type(it['type'])}" if kind == "equality" else f": {self.bounds(it)}"
        return f"{constraint['name']}{binding}"

    def trait(self, bound: Json) -> str:
        binder = angled(each["name"] for each in bound["generic_params"])
        maybe = "?" * (bound.get("modifier") == "maybe")
        return f"{binder and f'for{binder} '}{maybe}{self.path(bound['trait'])}"

    def bound(self, bound: Json) -> str:
        kind, it = variant(bound)
        if kind == "use":
            return f"use<{', '.join(self.lifetime(variant(each)[1]) for each in it)}>"
        return self.lifetime(it) if kind == "outlives" else self.trait(it)

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def generics(self, generics: Json) -> Generics:
        """Every bound goes to the `where` clause, and `impl Trait` arguments stay in place."""
        lifetimes, types, predicates, constants = [], [], [], []
        for parameter in generics["params"]:
            name, (kind, it) = parameter["name"], variant(parameter["kind"])
            if kind == "lifetime":
                lifetimes.append(name)
                predicates += [f"{name}: {longer}" for longer in it["outlives"]]
            elif kind == "const":
                constants.append((name, self.type(it["type"])))
            elif not it["is_synthetic"]:
                types.append(name)
                predicates += [f"{name}: {self.bound(bound)}" for bound in it["bounds"]]
        for predicate in generics["where_predicates"]:
            it = predicate["bound_predicate"]
            binder = angled(each["name"] for each in it["generic_params"])
            bounded = f"{binder and f'for{binder} '}{self.type(it['type'])}"
            predicates.append(f"{bounded}: {self.bounds(it['bounds'])}")
        return Generics(tuple(lifetimes), tuple(types), tuple(predicates), tuple(constants))
