//! The users, groups and links of an import. What cannot be carried over stays closed.

use super::inventory::Inventory;
use super::permissions;
use super::plan::{Plan, contradiction};
use crate::dictionary::{ADMINISTRATOR, Account, Link, NewPassword, PUBLIC_GROUP, built_in_group, same_name};
use crate::error::Result;
use crate::os::Os;

const LINK_USES_CALLER: u32 = 2;
const LINK_OPTIONS: u32 = 7;
/// They belong to the vendor's server, and not to a dictionary.
const SERVER_GROUPS: [&str; 2] = ["SERVER:Admin", "SERVER:Monitor"];

pub fn is_server_group(name: &str) -> bool {
    SERVER_GROUPS.iter().any(|group| same_name(group, name))
}

pub fn add(os: &dyn Os, inventory: &Inventory, plan: &mut Plan) -> Result<()> {
    let Plan { dictionary, report, .. } = plan;
    let database = &inventory.database;
    dictionary.set_login_required(database.log_in_required);
    dictionary.set_verifies_rights(database.verify_access_rights);
    dictionary.set_logins_disabled(database.logins_disabled);
    dictionary.set_logins_disabled_message(&database.logins_disabled_msg)?;
    dictionary.unset_password(ADMINISTRATOR)?;
    report.to_enter.push(format!("the password of {ADMINISTRATOR}"));
    for user in inventory.users.iter().filter(|user| !same_name(&user.name, ADMINISTRATOR)) {
        dictionary.create_user(os, "", &user.name, &NewPassword::default(), "")?;
        dictionary.unset_password(&user.name)?;
        let (comment, user_defined) = (user.comment.clone(), user.user_defined_prop.clone());
        let account = Account { comment, user_defined, is_login_disabled: user.logins_disabled, ..Account::default() };
        dictionary.set_account(&user.name, &account)?;
        report.to_enter.push(format!("the password of user \"{}\"", user.name));
    }
    for group in inventory.groups.iter().filter(|it| built_in_group(&it.name).is_none() && !is_server_group(&it.name)) {
        dictionary.create_group(&group.name, "")?;
        let (comment, user_defined) = (group.comment.clone(), group.user_defined_prop.clone());
        dictionary.set_account(&group.name, &Account { comment, user_defined, ..Account::default() })?;
    }
    for member in &inventory.members {
        let (user, group) = (&member.user_name, &member.group_name);
        if is_server_group(group) {
            report.warnings.push(format!("user \"{user}\" was in {group}, which Deuce does not have"));
        } else if !dictionary.is_member(user, group) {
            dictionary.add_member(group, user)?;
        }
    }
    for link in &inventory.links {
        let (name, options) = (link.name.clone(), link.link_options);
        if options & !LINK_OPTIONS != 0 {
            return Err(contradiction(format!("link \"{name}\" has the unknown options {options:#x}")));
        }
        if options & LINK_USES_CALLER == 0 && !link.link_username.is_empty() {
            report.to_enter.push(format!("the password of link \"{name}\""));
        }
        let (path, user) = (link.link_path.clone(), link.link_username.clone());
        dictionary.put_link(&Link { name, path, user, options, ..Link::default() }, false)?;
    }
    report.warnings.extend(permissions::add(dictionary, inventory)?);

    report.to_enter.extend(inventory.to_enter.iter().cloned());
    if !inventory.is_from_dump {
        report.to_enter.push(format!("the rights of {PUBLIC_GROUP}, and everyone's rights to create objects"));
    } else if inventory.users.len() > 1 || !inventory.triggers.is_empty() {
        let warning = "the vendor documents no column that shows a single user or trigger to be disabled; check both";
        report.warnings.push(warning.to_owned());
    }
    if !database.log_in_required {
        report.warnings.push("no login is required, as before, so anyone can connect without a name".to_owned());
    }
    if !database.verify_access_rights {
        report.warnings.push("rights are not verified, as before, so whoever connects can use every table".to_owned());
    }
    Ok(())
}
