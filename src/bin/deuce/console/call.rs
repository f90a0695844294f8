//! One call of the API: what it gave, and the dictionary as its user finds it now.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use ace::codes::AE_CONCURRENT_PROBLEM;
use ace::dictionary::{Authority, Rights, Securable, kind};
use ace::error::{Error, Result};
use ace::replication::Site;
use ace::replication::catalog::{Catalog, Editor, Subscription};
use hyper::StatusCode;
use ring::digest::{SHA256, digest};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use zeroize::Zeroizing;

use super::Shared;
use super::reply::{Answer, Failure};
use super::sessions::Session;

const USUAL_PAGE: usize = 50;
const PAGE_LIMIT: usize = 500;

#[derive(Default)]
pub struct Input {
    /// Those in the path.
    pub names: Vec<String>,
    pub query: BTreeMap<String, String>,
    pub body: Map<String, Json>,
    /// It comes from this machine, and through no proxy.
    pub is_local: bool,
}

impl Input {
    /// Takes all that is left of the body.
    pub fn parse<T: DeserializeOwned>(&mut self) -> Answer<T> {
        let body = std::mem::take(&mut self.body).into();
        serde_json::from_value(body).map_err(|cause| Failure::bad_request(format!("the body is wrong: {cause}")))
    }

    pub fn require_no_more(&self) -> Answer<()> {
        self.body.keys().next().map_or(Ok(()), |key| Err(Failure::bad_request(format!("the body cannot have {key:?}"))))
    }

    /// Apart from the rest, since the parser's errors quote values.
    pub fn take_password(&mut self) -> Answer<Zeroizing<String>> {
        match self.body.remove("password") {
            None => Ok(Zeroizing::default()),
            Some(Json::String(password)) => Ok(password.into()),
            Some(_) => Err(Failure::bad_request("the password must be a string")),
        }
    }

    /// `loss` completes "this …".
    pub fn take_confirmation(&mut self, loss: &str) -> Answer<()> {
        let refusal =
            || Failure::new(StatusCode::PRECONDITION_REQUIRED, format!("this {loss}, so it needs \"confirm\": true"));
        self.body.remove("confirm").filter(|given| *given == true).map(drop).ok_or_else(refusal)
    }

    pub fn parameter<T: FromStr>(&self, name: &str) -> Answer<Option<T>> {
        let parsed = self.query.get(name).map(|given| given.parse()).transpose();
        parsed.map_err(|_| Failure::bad_request(format!("the parameter {name} is malformed")))
    }

    pub fn page_size(&self) -> Answer<usize> {
        let size = Some(self.parameter("limit")?.unwrap_or(USUAL_PAGE)).filter(|size| (1..=PAGE_LIMIT).contains(size));
        size.ok_or_else(|| Failure::bad_request(format!("limit must be 1 to {PAGE_LIMIT}")))
    }

    /// The last name in the path.
    pub fn number(&self) -> Answer<u64> {
        let number = self.names.last().and_then(|name| name.parse().ok());
        number.ok_or_else(|| Failure::bad_request("an LSN or a job's id must be a number"))
    }
}

/// Changes with what a subscription sends, and where.
pub fn revision_of(Subscription { id, target_uri, publication, mode, .. }: &Subscription) -> String {
    hex::encode(&digest(&SHA256, json!([id, target_uri, publication, mode]).to_string().as_bytes()).as_ref()[..8])
}

pub fn require_revision(own: &Subscription, seen: &str) -> Result<()> {
    if revision_of(own) == seen {
        return Ok(());
    }
    let text = format!("subscription \"{}\" was made anew or changed meanwhile, so nothing was done", own.name);
    Err(Error::new(AE_CONCURRENT_PROBLEM, text))
}

pub struct Call {
    pub shared: Arc<Shared>,
    pub session: Arc<Session>,
    pub input: Input,
    pub site: Site,
    pub authority: Authority,
    pub catalog: Arc<Catalog>,
}

impl Call {
    pub fn begin(shared: Arc<Shared>, session: Arc<Session>, input: Input) -> Answer<Self> {
        let mut site = session.watch.open()?;
        let dictionary = site.dictionary()?;
        shared.sessions.hold_against(&session, &dictionary)?;
        site.bind_to_user(&session.user);
        Ok(Self {
            authority: dictionary.authority(&session.user),
            catalog: site.catalog()?,
            shared,
            session,
            input,
            site,
        })
    }

    pub fn editor(&mut self) -> Editor<'_> {
        Editor { site: &mut self.site, user: self.session.user.clone() }
    }

    /// The answer to a change, once the sample shows it.
    pub fn changed(&self) -> Json {
        self.session.watch.refresh();
        json!({})
    }

    /// Like `system.replicationstatus`. A subscription that was dropped is gone, whatever has its name now.
    pub fn may_inspect(&self, id: u64) -> bool {
        let own = self.catalog.subscriptions.iter().find(|own| own.id == id);
        own.is_some_and(|own| self.authority.may_inspect(Securable::Object(kind::SUBSCRIPTION, &own.name)))
    }

    /// The one that the path names, if the user has `rights` on it, and it is the one that the user saw.
    pub fn subscription(&mut self, rights: Rights) -> Answer<Subscription> {
        let name = &self.input.names[0];
        self.authority.require(Securable::Object(kind::SUBSCRIPTION, name), rights)?;
        let own = self.catalog.require_subscription(name).map_err(Failure::missing)?;
        match self.input.body.remove("revision") {
            None => {}
            Some(Json::String(seen)) => require_revision(own, &seen)?,
            Some(_) => return Err(Failure::bad_request("the revision must be a string")),
        }
        Ok(own.clone())
    }

    /// For what was kept from a time when other tables may have been published.
    pub fn require_rows_of(&self, tables: &[String]) -> Result<()> {
        tables.iter().try_for_each(|table| self.authority.require_whole_rows(table))
    }

    /// Likewise, for work that shows its rows or sends them.
    pub fn subscription_with_rows(&mut self) -> Answer<Subscription> {
        let own = self.subscription(Rights::ALTER)?;
        self.editor().require_subscribed_rows(&own.name)?;
        Ok(own)
    }
}
