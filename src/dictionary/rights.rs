//! Rights, and the things on which they are held.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use super::kind;

/// A set of rights. The bits are the vendor's `ADS_PERMISSION_*`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights(pub u32);

impl Rights {
    pub const NONE: Self = Self(0);
    pub const SELECT: Self = Self(0x1);
    pub const UPDATE: Self = Self(0x2);
    pub const EXECUTE: Self = Self(0x4);
    /// A user has it, unless it was revoked. Without it, the rights of the user's groups do not count.
    pub const INHERIT: Self = Self(0x8);
    pub const INSERT: Self = Self(0x10);
    pub const DELETE: Self = Self(0x20);
    pub const ACCESS: Self = Self(0x40);
    pub const CREATE: Self = Self(0x80);
    pub const ALTER: Self = Self(0x100);
    pub const DROP: Self = Self(0x200);

    pub const ON_COLUMNS: Self = Self(Self::SELECT.0 | Self::UPDATE.0 | Self::INSERT.0);
    pub const ON_ROWS: Self = Self(Self::ON_COLUMNS.0 | Self::DELETE.0);
    /// These are checked even in a dictionary that does not verify rights.
    pub const ADMINISTRATIVE: Self = Self(Self::CREATE.0 | Self::ALTER.0 | Self::DROP.0);

    /// As SQL spells them, in the order of the columns of `system.permissions`.
    pub const NAMED: [(&str, Self); 10] = [
        ("SELECT", Self::SELECT),
        ("UPDATE", Self::UPDATE),
        ("INSERT", Self::INSERT),
        ("DELETE", Self::DELETE),
        ("EXECUTE", Self::EXECUTE),
        ("ACCESS", Self::ACCESS),
        ("INHERIT", Self::INHERIT),
        ("CREATE", Self::CREATE),
        ("ALTER", Self::ALTER),
        ("DROP", Self::DROP),
    ];

    /// All of `wanted`.
    pub fn has(self, wanted: Self) -> bool {
        self & wanted == wanted
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl BitOr for Rights {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Rights {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Rights {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Display for Rights {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = Self::NAMED.iter().filter(|(_, right)| self.has(*right)).map(|(name, _)| *name).collect();
        if names.is_empty() { write!(out, "{:#x}", self.0) } else { out.write_str(&names.join(", ")) }
    }
}

/// What a user or group has on one thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub rights: Rights,
    /// Those among `rights` that may be passed on.
    pub grantable: Rights,
}

impl Held {
    pub(super) fn with(self, other: Self) -> Self {
        Self { rights: self.rights | other.rights, grantable: self.grantable | other.grantable }
    }

    pub(super) fn within(self, limit: Rights) -> Self {
        Self { rights: self.rights & limit, grantable: self.grantable & limit }
    }
}

/// A thing on which rights are held. A text that names a kind is one of [`kind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Securable<'a> {
    Database,
    /// A kind and a name.
    Object(&'a str, &'a str),
    /// A table and one of its columns.
    Column(&'a str, &'a str),
    /// The objects of a kind that are yet to be created.
    New(&'a str),
}

/// The kinds of objects that have rights of their own, with the vendor's numbers. A bare name is sought in this order.
pub const SECURABLE_KINDS: [(&str, u32); 10] = [
    (kind::TABLE, 1),
    (kind::VIEW, 6),
    (kind::PROCEDURE, 10),
    (kind::FUNCTION, 18),
    (kind::PACKAGE, 19),
    (kind::LINK, 12),
    (kind::PUBLICATION, 15),
    (kind::SUBSCRIPTION, 17),
    (kind::USER, 8),
    (kind::GROUP, 9),
];

impl<'a> Securable<'a> {
    pub fn table(name: &'a str) -> Self {
        Self::Object(kind::TABLE, name)
    }

    /// The rights that have a meaning here.
    pub fn applicable(self) -> Rights {
        let common = Rights::INHERIT | Rights::ALTER | Rights::DROP;
        match self {
            Self::Database => Rights::INHERIT | Rights::ALTER,
            Self::Column(..) => Rights::ON_COLUMNS,
            Self::New(_) => Rights::INHERIT | Rights::CREATE,
            Self::Object(kind::TABLE | kind::VIEW, _) => common | Rights::ON_ROWS,
            Self::Object(kind::PROCEDURE | kind::FUNCTION | kind::PACKAGE, _) => common | Rights::EXECUTE,
            Self::Object(kind::LINK, _) => common | Rights::ACCESS,
            Self::Object(..) => common,
        }
    }
}

impl fmt::Display for Securable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noun = |kind: &str| if kind == kind::PROCEDURE { "procedure".to_owned() } else { kind.to_lowercase() };
        match self {
            Self::Database => out.write_str("the database"),
            Self::Object(kind, name) => write!(out, "{} \"{name}\"", noun(kind)),
            Self::Column(table, name) => write!(out, "column \"{name}\" of table \"{table}\""),
            Self::New(kind) => write!(out, "new {}s", noun(kind)),
        }
    }
}

/// How a table treats a column that its user may not read. The numbers are the vendor's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionLevel {
    /// It reads as NULL, and may be searched.
    Searchable = 1,
    /// It reads as NULL, and may not be searched.
    Blanked = 2,
    /// To name it is an error, and only SQL reaches the table.
    SqlOnly = 3,
}
