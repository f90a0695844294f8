//! Changes to users and groups, and who may make them. The procedures and the C interface both come through here.

use crate::codes::AE_ILLEGAL_USER_OPERATION;
use crate::dictionary::{
    ADMIN_GROUP, ADMINISTRATOR, Dictionary, NewPassword, PUBLIC_GROUP, Rights, Securable, built_in_group, kind,
    same_name, slow_down_guess,
};
use crate::error::Result;
use crate::fail;
use crate::replication::catalog::Editor;

/// Whoever could join a built-in group would have its powers, so no grant is enough for one.
fn require_group_keeper(dictionary: &Dictionary, user: &str, group: &str) -> Result<()> {
    match built_in_group(group) {
        Some(_) => dictionary.require_administrator(user),
        None => dictionary.require_right(user, Securable::Object(kind::GROUP, group), Rights::ALTER),
    }
}

/// Likewise, only an administrator may touch another.
pub fn require_user_keeper(dictionary: &Dictionary, user: &str, other: &str, right: Rights) -> Result<()> {
    match same_name(other, ADMINISTRATOR) || dictionary.is_member(other, ADMIN_GROUP) {
        true => dictionary.require_administrator(user),
        false => dictionary.require_right(user, Securable::Object(kind::USER, other), right),
    }
}

/// An empty `group` is none.
pub fn create_user(editor: &mut Editor, group: &str, name: &str, password: &str, comment: &str) -> Result<()> {
    let (os, user) = (editor.os(), editor.user.clone());
    let password = &NewPassword::new(&*os, password)?;
    editor.change_with(Securable::New(kind::USER), Rights::CREATE, |dictionary| {
        if !group.is_empty() && !same_name(group, PUBLIC_GROUP) {
            require_group_keeper(dictionary, &user, group)?;
        }
        dictionary.create_user(&*os, group, name, password, comment)
    })
}

pub fn drop_user(editor: &mut Editor, name: &str) -> Result<()> {
    editor.site.change(|dictionary| {
        require_user_keeper(dictionary, &editor.user, name, Rights::DROP)?;
        dictionary.delete_user(name)
    })
}

pub fn create_group(editor: &mut Editor, name: &str, comment: &str) -> Result<()> {
    editor.change_with(Securable::New(kind::GROUP), Rights::CREATE, |dictionary| dictionary.create_group(name, comment))
}

pub fn drop_group(editor: &mut Editor, name: &str) -> Result<()> {
    editor.change_with(Securable::Object(kind::GROUP, name), Rights::DROP, |dictionary| dictionary.delete_group(name))
}

pub fn set_membership(editor: &mut Editor, group: &str, member: &str, is_member: bool) -> Result<()> {
    editor.site.change(|dictionary| {
        require_group_keeper(dictionary, &editor.user, group)?;
        if is_member { dictionary.add_member(group, member) } else { dictionary.remove_member(group, member) }
    })
}

/// Without the old one. `login` is the connection's user, since the code of any administrator runs as `ADSSYS`.
pub fn set_password(editor: &mut Editor, login: &str, name: &str, password: &str) -> Result<()> {
    let password = NewPassword::new(&*editor.os(), password)?;
    editor.site.change(|dictionary| {
        let is_own = same_name(name, &editor.user);
        if !is_own || !dictionary.account(name)?.waives_old_password {
            require_user_keeper(dictionary, &editor.user, name, Rights::ALTER)?;
        }
        if same_name(name, ADMINISTRATOR) && !(is_own && same_name(name, login)) && !dictionary.is_open_to_all() {
            fail!(AE_ILLEGAL_USER_OPERATION, "only {ADMINISTRATOR} may change the password of {ADMINISTRATOR}");
        }
        dictionary.set_password(name, &password)
    })
}

/// Any user may, who knows the old password.
pub fn change_own_password(editor: &mut Editor, old: &str, new: &str) -> Result<()> {
    if editor.user.is_empty() {
        fail!(AE_ILLEGAL_USER_OPERATION, "an anonymous connection has no password to change");
    }
    let (os, user) = (editor.os(), &editor.user);
    loop {
        // Both hashes are slow, so no writer waits for them.
        let checked = editor.site.dictionary()?;
        checked.authenticate(Some(user), Some(old)).inspect_err(|failure| slow_down_guess(&*os, failure))?;
        let new = NewPassword::new(&*os, new)?;
        let is_set = editor.site.change(|dictionary| match dictionary.has_same_password(&checked, user) {
            true => dictionary.set_password(user, &new).map(|()| true),
            false => Ok(false),
        })?;
        if is_set {
            return Ok(());
        }
    }
}
