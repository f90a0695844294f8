//! The calls for publications, articles and subscriptions. What they create follows the vendor's rules.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::error::Result;
use crate::replication::catalog::{NewArticle, NewSubscription, Rules};
use crate::session::Session;

#[derive(Serialize, Deserialize)]
pub enum ReplicationCall {
    CreatePublication {
        name: String,
        comment: String,
        options: u32,
    },
    DropPublication(String),
    CreateArticle {
        publication: String,
        table: String,
        identity: String,
        filter: String,
        options: u32,
    },
    DropArticle {
        publication: String,
        name: String,
    },
    CreateSubscription {
        name: String,
        publication: String,
        target: String,
        user: String,
        password: String,
        queue: String,
        forward: bool,
        comment: String,
        options: u32,
    },
    DropSubscription(String),
}

impl Session {
    pub(super) fn replication_call(&mut self, call: ReplicationCall) -> Result<Reply> {
        use ReplicationCall::*;
        let mut editor = self.editor()?;
        match &call {
            CreatePublication { name, comment, options } => editor.create_publication(name, comment, *options),
            DropPublication(name) => editor.drop_publication(name),
            CreateArticle { publication, table, identity, filter, options } => {
                editor.create_article(NewArticle::vendor(publication, table, identity, filter, *options))
            }
            DropArticle { publication, name } => editor.drop_article(publication, name),
            CreateSubscription { name, publication, target, user, password, queue, forward, comment, options } => {
                editor.create_subscription(NewSubscription {
                    name,
                    publication,
                    target,
                    user,
                    password,
                    queue_name: queue,
                    connection_string: "",
                    forward: Some(*forward),
                    comment,
                    options: *options,
                    rules: Rules::Vendor,
                    ..NewSubscription::default()
                })
            }
            DropSubscription(name) => editor.drop_subscription(name),
        }
        .map(Reply::from)
    }
}
