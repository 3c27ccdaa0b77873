//! `assignments`: 3.2 assignment operations as the plain assignments of 3.1.

use crate::convert::{Engine, Flow};
use crate::json::{New, ValueId};
use crate::tables::Step;

/// Any other operation has no older form, and leaves the whole list to be a binding loss.
pub(super) fn respell_operations(engine: &mut Engine, request: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let operations = document.member_items(request, engine.tables.text(step.from));
    let can_respell = !operations.is_empty()
        && operations
            .iter()
            .all(|operation| document.member_str(*operation, "operation") == Some("assign"))
        && document.named_member(request, step.to).is_none()
        && document
            .member_str(request, "validation_mode")
            .is_none_or(|mode| mode == "strict");
    let Some(member) = document
        .named_member(request, step.from)
        .filter(|_| can_respell)
    else {
        return Ok(());
    };
    for operation in operations {
        if let Some(verb) = engine.document.member(operation, "operation") {
            engine.document.remove(verb);
        }
    }
    engine.supersede(member, step, New::Copy(member))?;
    // Operations apply all together or not at all.
    engine.add_default(request, "validation_mode", New::String("strict"), step)
}
