//! Who gives a run's verdicts.

use serde::{Deserialize, Serialize};

use super::Member;

/// The name of the built-in judge. One that the library's user brings takes its place.
pub const JEV: &str = "jev";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Juror {
    /// It states probabilities in words. It need not be one of the run's agents.
    Agent(Member),
    /// A System One server.
    Server { name: String, label: String },
}

/// Never empty. Several are a panel, whose answers are averaged.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Option<Stored>", into = "Option<Stored>")]
pub struct Judges(Vec<Juror>);

/// Jev alone is stored as null.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Panel(Vec<Juror>),
    One(Juror),
}

impl From<Option<Stored>> for Judges {
    fn from(stored: Option<Stored>) -> Self {
        match stored {
            None => Self::default(),
            Some(Stored::One(juror)) => Self::new(vec![juror]),
            Some(Stored::Panel(jurors)) => Self::new(jurors),
        }
    }
}

impl From<Judges> for Option<Stored> {
    fn from(judges: Judges) -> Self {
        match &judges.0[..] {
            _ if judges.is_jev_alone() => None,
            [juror] => Some(Stored::One(juror.clone())),
            _ => Some(Stored::Panel(judges.0)),
        }
    }
}

impl Default for Judges {
    fn default() -> Self {
        Self(vec![Juror::jev()])
    }
}

impl Juror {
    pub fn jev() -> Self {
        Self::Server { name: JEV.into(), label: "Jev".into() }
    }

    pub fn name(&self) -> &str {
        let (Self::Agent(Member { name, .. }) | Self::Server { name, .. }) = self;
        name
    }

    pub fn label(&self) -> &str {
        let (Self::Agent(Member { label, .. }) | Self::Server { label, .. }) = self;
        label
    }
}

impl Judges {
    /// With none, Jev judges.
    pub fn new(jurors: Vec<Juror>) -> Self {
        if jurors.is_empty() { Self::default() } else { Self(jurors) }
    }

    pub fn of_agent(agent: Option<Member>) -> Self {
        Self::new(agent.into_iter().map(Juror::Agent).collect())
    }

    pub fn all(&self) -> &[Juror] {
        &self.0
    }

    pub fn is_jev_alone(&self) -> bool {
        matches!(&self.0[..], [Juror::Server { name, .. }] if name == JEV)
    }

    pub fn agents(&self) -> impl Iterator<Item = &Member> {
        self.0.iter().filter_map(|juror| if let Juror::Agent(member) = juror { Some(member) } else { None })
    }

    /// Their names.
    pub fn servers(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|juror| matches!(juror, Juror::Server { .. })).map(Juror::name)
    }

    /// None for Jev alone.
    pub fn label(&self) -> Option<String> {
        (!self.is_jev_alone()).then(|| self.0.iter().map(Juror::label).collect::<Vec<_>>().join(" + "))
    }

    /// As `--judge` takes them. None for Jev alone.
    pub fn names(&self) -> Option<String> {
        (!self.is_jev_alone()).then(|| self.0.iter().map(Juror::name).collect::<Vec<_>>().join(","))
    }
}
