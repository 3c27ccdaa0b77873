/// Implements `Serialize` for a struct, as the listed fields. A field is left out when the
/// function after its `unless` holds.
macro_rules! serialize_fields {
    ($name:ident { $($field:ident $(unless $is_skipped:path)?),+ }) => {
        impl ::serde::Serialize for $name {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use ::serde::ser::SerializeStruct;

                let is_written = [$(true $(&& !$is_skipped(&self.$field))?),+];
                let count = is_written.iter().filter(|is_written| **is_written).count();
                let mut fields = serializer.serialize_struct(stringify!($name), count)?;
                let mut is_written = is_written.into_iter();
                $(match is_written.next() {
                    Some(true) => fields.serialize_field(stringify!($field), &self.$field)?,
                    _ => fields.skip_field(stringify!($field))?,
                })+
                fields.end()
            }
        }
    };
}
