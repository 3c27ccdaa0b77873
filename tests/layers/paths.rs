//! Finds the modules that one file declares, and the paths that it mentions.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, Meta, Token, UseTree};

/// `scope` is that of the module which the file holds.
pub fn find(file: &syn::File, scope: Scope) -> Found {
    let mut finder = Finder {
        scope,
        found: Found::default(),
    };
    finder.within(&file.attrs, |finder| finder.visit_file(file));
    finder.found
}

#[derive(Default)]
pub struct Found {
    pub modules: Vec<Module>,
    pub mentions: Vec<Mention>,
}

pub struct Module {
    pub scope: Scope,
    pub is_inline: bool,
}

pub struct Mention {
    pub scope: Scope,
    /// As written, and never empty. A `use` tree gives one path for each leaf.
    pub path: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Scope {
    /// From the crate's root.
    pub module: Vec<String>,
    pub is_test: bool,
}

struct Finder {
    scope: Scope,
    found: Found,
}

impl Finder {
    fn mention(&mut self, path: Vec<String>) {
        let scope = self.scope.clone();
        self.found.mentions.push(Mention { scope, path });
    }

    fn within(&mut self, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.scope.is_test |= attributes.iter().any(is_cfg_test);
        visit(self);
        self.scope = outer;
    }

    fn use_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |segment| [prefix, &[segment]].concat();
        match tree {
            UseTree::Path(path) => self.use_tree(&with(name(&path.ident)), &path.tree),
            UseTree::Name(leaf) => self.mention(with(name(&leaf.ident))),
            UseTree::Rename(leaf) => self.mention(with(name(&leaf.ident))),
            UseTree::Glob(_) => self.mention(with("*".to_owned())),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.use_tree(prefix, tree);
                }
            }
        }
    }

    /// A macro's input has no known grammar, so anything of the form `a::b` counts as a path.
    fn tokens(&mut self, stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = tokens.as_slice();
        while let [first, after @ ..] = rest {
            rest = match first {
                TokenTree::Group(group) => {
                    self.tokens(group.stream());
                    after
                }
                // In `use ::a::b`, the keyword is no part of the path.
                TokenTree::Ident(ident) if ident != "use" && after_colons(after).is_some() => {
                    self.token_path(&[], rest)
                }
                _ => after,
            };
        }
    }

    /// Reads the path or `use` tree that `tokens` starts with, and returns what follows it.
    fn token_path<'t>(&mut self, prefix: &[String], tokens: &'t [TokenTree]) -> &'t [TokenTree] {
        match tokens {
            [TokenTree::Ident(ident), rest @ ..] => {
                let path = [prefix, &[name(ident)]].concat();
                if let Some(rest) = after_colons(rest) {
                    return self.token_path(&path, rest);
                }
                self.mention(path);
                rest
            }
            [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::Brace => {
                let inner: Vec<_> = group.stream().into_iter().collect();
                for tree in inner.split(|token| is_punct(token, ',')) {
                    if !tree.is_empty() {
                        self.token_path(prefix, tree);
                    }
                }
                rest
            }
            // A glob, a turbofish or a macro's variable.
            _ => {
                if !prefix.is_empty() {
                    self.mention(prefix.to_vec());
                }
                tokens
            }
        }
    }

    /// Serde takes paths in strings, as in `with = "crate::a"`.
    fn quoted_paths(&mut self, stream: TokenStream) {
        for token in stream {
            if let TokenTree::Group(group) = token {
                self.quoted_paths(group.stream());
            } else if let Ok(text) = syn::parse2::<syn::LitStr>(token.into())
                && let Ok(tokens) = text.value().parse()
            {
                self.tokens(tokens);
            }
        }
    }
}

impl<'ast> Visit<'ast> for Finder {
    fn visit_item(&mut self, item: &'ast Item) {
        self.within(attributes(item), |finder| visit::visit_item(finder, item));
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        let attributes = match item {
            ImplItem::Const(item) => item.attrs.as_slice(),
            ImplItem::Fn(item) => &item.attrs,
            _ => &[],
        };
        self.within(attributes, |finder| visit::visit_impl_item(finder, item));
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.scope.module.push(name(&item.ident));
        self.found.modules.push(Module {
            scope: self.scope.clone(),
            is_inline: item.content.is_some(),
        });
        visit::visit_item_mod(self, item);
        self.scope.module.pop();
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.use_tree(&[], &item.tree);
    }

    fn visit_item_extern_crate(&mut self, item: &'ast syn::ItemExternCrate) {
        let is_own = item.ident == "self";
        let name = if is_own {
            "crate".into()
        } else {
            name(&item.ident)
        };
        self.mention(vec![name]);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        // A lone name is local, or came in by a `use`.
        if path.segments.len() > 1 {
            self.mention(path.segments.iter().map(|each| name(&each.ident)).collect());
        }
        visit::visit_path(self, path);
    }

    // `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.visit_path(&call.path);
        // The paths in these belong to the code that is being generated.
        let is_named = |name| {
            call.path
                .segments
                .last()
                .is_some_and(|last| last.ident == name)
        };
        if !is_named("quote") && !is_named("parse_quote") {
            self.tokens(call.tokens.clone());
        }
    }

    fn visit_meta_list(&mut self, list: &'ast syn::MetaList) {
        self.visit_path(&list.path);
        self.tokens(list.tokens.clone());
        if list.path.is_ident("serde") {
            self.quoted_paths(list.tokens.clone());
        }
    }
}

fn name(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn after_colons(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let (colons, rest) = tokens.split_at_checked(2)?;
    let are_colons = colons.iter().all(|token| is_punct(token, ':'));
    are_colons.then_some(rest)
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg") && attribute.parse_args().is_ok_and(|meta| needs_test(&meta))
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|all| all.iter().any(needs_test)),
        _ => condition.path().is_ident("test"),
    }
}
