//! One user's changes to a dictionary. The procedures and the C interface both come through here.

use std::sync::Arc;

use super::{Article, Catalog, Publication, Rules, Subscription};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_INVALID_OPTION, AE_INVALID_PROPERTY, AE_NOT_IMPLEMENTED};
use crate::dictionary::{Dictionary, Given, Rights, Securable, kind, missing, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;
use crate::replication::Site;

/// A change is whole or absent, and is no part of any transaction.
pub struct Editor<'s> {
    pub site: &'s mut Site,
    /// Empty for an anonymous connection.
    pub user: String,
}

impl Editor<'_> {
    pub fn os(&self) -> Arc<dyn Os> {
        Arc::clone(self.site.os())
    }

    pub fn authorize(&mut self) -> Result<()> {
        self.site.dictionary()?.require_administrator(&self.user)
    }

    pub fn change<T>(&mut self, edit: impl FnOnce(&mut Dictionary) -> Result<T>) -> Result<T> {
        self.site.change(|dictionary| {
            dictionary.require_administrator(&self.user)?;
            edit(dictionary)
        })
    }

    pub fn require(&mut self, on: Securable, rights: Rights) -> Result<()> {
        self.site.dictionary()?.require_right(&self.user, on, rights)
    }

    /// Anyone can read the files that a table leaves behind, so to keep them also takes the right to read it.
    pub fn remove_table(&mut self, name: &str, deletes_files: bool) -> Result<()> {
        let authority = self.site.dictionary()?.authority(&self.user);
        authority.require(Securable::table(name), Rights::DROP)?;
        if !deletes_files {
            authority.require_whole_rows(name)?;
        }
        self.site.remove_table(name, deletes_files)
    }

    /// Like `change`, which is for administrators, but for any user who has `rights` on `on`.
    pub fn change_with<T>(
        &mut self,
        on: Securable,
        rights: Rights,
        edit: impl FnOnce(&mut Dictionary) -> Result<T>,
    ) -> Result<T> {
        self.site.change(|dictionary| {
            dictionary.require_right(&self.user, on, rights)?;
            let before = dictionary.clone();
            let outcome = edit(dictionary)?;
            let created = if let Securable::New(kind) = on { Some(kind) } else { None };
            dictionary.credit_author(&before, &self.user, created).map(|()| outcome)
        })
    }

    /// `edit` sees the catalog as it is under the commit lock.
    pub(super) fn change_catalog(
        &mut self,
        (on, rights): (Securable, Rights),
        edit: impl FnOnce(&mut Dictionary, &Catalog) -> Result<()>,
    ) -> Result<()> {
        self.change_with(on, rights, |dictionary| {
            edit(dictionary, &Catalog::read(dictionary)?)?;
            if let (Securable::Object(kind, name), Rights::DROP) = (on, rights) {
                dictionary.forget_grants(kind, name);
            }
            Ok(())
        })
    }

    /// Whoever says where a table's rows go, or sees them on their way, must be allowed to read them.
    pub fn require_published_rows(&mut self, publication: &str) -> Result<()> {
        let catalog = self.site.catalog()?;
        let Some(authority) = self.site.restriction(&self.user)? else { return Ok(()) };
        let publication = &catalog.require_publication(publication)?.name;
        catalog.articles_of(publication).try_for_each(|article| authority.require_whole_rows(&article.source_table))
    }

    /// The error at which a subscription stopped may quote a row. This stands in for it, unless the user may read those.
    pub fn error_stand_in(&mut self, subscription: &str) -> Option<&'static str> {
        let catalog = self.site.catalog();
        let allowed =
            catalog.and_then(|it| self.require_published_rows(&it.require_subscription(subscription)?.publication));
        allowed.is_err().then_some("the cause is shown only to users who may read the published tables")
    }

    /// For work on a subscription that shows its rows, or sends them elsewhere.
    pub fn require_subscribed_rows(&mut self, subscription: &str) -> Result<()> {
        self.require(Securable::Object(kind::SUBSCRIPTION, subscription), Rights::ALTER)?;
        let catalog = self.site.catalog()?;
        self.require_published_rows(&catalog.require_subscription(subscription)?.publication)
    }
}

impl Catalog {
    pub fn require_publication(&self, name: &str) -> Result<&Publication> {
        self.publication(name).ok_or_else(|| missing(kind::PUBLICATION, name))
    }

    pub fn require_subscription(&self, name: &str) -> Result<&Subscription> {
        self.subscription(name).ok_or_else(|| missing(kind::SUBSCRIPTION, name))
    }

    /// Those of the publication whose rows go to this table of a target.
    pub fn articles_into(&self, publication: &str, table: &str) -> impl Iterator<Item = &Article> {
        self.articles_of(publication).filter(move |article| same_name(&article.target_table, table))
    }

    /// Whether another article fills the same table at the subscription's target, through any subscription.
    pub fn shares_target(&self, subscription: &Subscription, article: &Article) -> bool {
        let neighbours = self.subscriptions.iter().filter(|other| other.target_uri == subscription.target_uri);
        let mut articles = neighbours.flat_map(|other| self.articles_into(&other.publication, &article.target_table));
        articles.any(|other| other.id != article.id)
    }

    pub fn tables_of(&self, publication: &str) -> Vec<String> {
        self.articles_of(publication).map(|article| article.source_table.clone()).collect()
    }

    pub fn require_article(&self, publication: &str, name: &str) -> Result<&Article> {
        let publication = &self.require_publication(publication)?.name;
        self.articles_of(publication).find(|article| same_name(&article.name, name)).ok_or_else(|| {
            Error::new(AE_INVALID_OBJECT_NAME, format!("publication \"{publication}\" has no article named \"{name}\""))
        })
    }
}

impl Rules {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deuce => "DEUCE",
            Self::Vendor => "VENDOR",
        }
    }

    pub(super) fn from_given(value: &dyn Given) -> Result<Self> {
        let text = value.text()?;
        let named = [Self::Deuce, Self::Vendor].into_iter().find(|rules| same_name(rules.name(), text.trim()));
        named.ok_or_else(|| Error::new(AE_INVALID_PROPERTY, "RULES is DEUCE or VENDOR"))
    }
}

/// A feature of the vendor's that is not built may be turned off, but is never accepted and ignored.
pub(super) fn refuse_if_on(is_on: bool, name: &str) -> Result<()> {
    if is_on {
        fail!(AE_NOT_IMPLEMENTED, "{name} is not implemented yet, so it cannot be turned on");
    }
    Ok(())
}

pub(super) fn check_options(kind: &str, options: u32, known: u32) -> Result<()> {
    if options & !known != 0 {
        fail!(AE_INVALID_OPTION, "{:#x} is not an option for the {}", options & !known, kind.to_lowercase());
    }
    Ok(())
}
