//! How a tool's functions are called. Every handler has two steps, and the host's approval comes between them.
//!
//! The first step changes nothing. It checks what it can, since nobody should be asked to approve what cannot be done,
//! and gives a [`Proposal`]. The second step is the proposal's [`Action`], which only the pipeline carries out.

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value};

use super::call::Call;
use super::outcome::{AnyOutcome, Outcome};
use crate::args::{self, Arg, Arguments, CustomSchema, Dialect, Reading};
use crate::error::Result;
use crate::files::Plan;
use crate::operations::schema;

pub type Values = Map<String, Value>;
type Propose = dyn Fn(Call, Values, Values) -> BoxFuture<'static, Result<Proposal>> + Send + Sync;

pub struct Handler {
    pub input: Input,
    pub output: Output,
    propose: Box<Propose>,
}

pub enum Input {
    Declared(&'static [Arg]),
    Custom(CustomSchema),
}

/// The type of a result's `data`.
pub struct Output {
    pub schema: Box<dyn Fn() -> Value + Send + Sync>,
    /// Adds the type to a set of definitions, and gives a reference to it.
    pub define: fn(&mut SchemaGenerator) -> Schema,
}

pub struct Proposal {
    /// The arguments as the host is shown them.
    pub shown: Values,
    pub action: Action,
}

pub enum Action {
    /// Nothing of it runs until it is awaited.
    Run(BoxFuture<'static, Result<AnyOutcome>>),
    /// The pipeline commits the plan, and passes its diff to the function that words the result.
    Change(Plan, Box<dyn FnOnce(String) -> AnyOutcome + Send>),
}

/// What a result's `data` can be.
pub trait Data: Serialize + JsonSchema + Send + 'static {}

impl<T: Serialize + JsonSchema + Send + 'static> Data for T {}

impl Handler {
    /// For a tool with nothing to do before approval.
    pub fn run<A, D, F>(run: fn(Call, A) -> F) -> Self
    where
        A: Arguments + Send + 'static,
        D: Data,
        F: Future<Output = Result<Outcome<D>>> + Send + 'static,
    {
        Self::prepare_then_run(|_, args, _| Ok(args), run)
    }

    /// `prepare` may correct the arguments that the host is shown, to say what will really happen.
    pub fn prepare_then_run<A, P, D, F>(
        prepare: fn(&Call, A, &mut Values) -> Result<P>,
        run: fn(Call, P) -> F,
    ) -> Self
    where
        A: Arguments + 'static,
        P: Send + 'static,
        D: Data,
        F: Future<Output = Result<Outcome<D>>> + Send + 'static,
    {
        Self::new::<D, _>(
            Input::Declared(A::DECLARED),
            move |call, values, mut shown| async move {
                let prepared = prepare(&call, args::typed(values)?, &mut shown)?;
                let run = async move { Ok(run(call, prepared).await?.erase()) };
                let action = Action::Run(Box::pin(run));
                Ok(Proposal { shown, action })
            },
        )
    }

    /// For a tool that changes files. `word` gets what `plan` gave beside the plan, and the diff.
    pub fn plan_then_word<A, T, D, F>(
        plan: fn(Call, A) -> F,
        word: fn(T, String) -> Outcome<D>,
    ) -> Self
    where
        A: Arguments + Send + 'static,
        T: Send + 'static,
        D: Data,
        F: Future<Output = Result<(Plan, T)>> + Send + 'static,
    {
        Self::new::<D, _>(
            Input::Declared(A::DECLARED),
            move |call, values, shown| async move {
                let args = args::typed(values)?;
                let (plan, planned) = plan(call, args).await?;
                let action =
                    Action::Change(plan, Box::new(move |diff| word(planned, diff).erase()));
                Ok(Proposal { shown, action })
            },
        )
    }

    pub(super) fn new<D: Data, F>(
        input: Input,
        propose: impl Fn(Call, Values, Values) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Proposal>> + Send + 'static,
    {
        Self {
            input,
            output: Output {
                schema: Box::new(schema::of_result::<D>),
                define: SchemaGenerator::subschema_for::<D>,
            },
            propose: Box::new(move |call, values, shown| Box::pin(propose(call, values, shown))),
        }
    }

    /// `shown` is a copy of `values`, or is empty if the host will not be asked.
    pub async fn propose(&self, call: Call, values: Values, shown: Values) -> Result<Proposal> {
        (self.propose)(call, values, shown).await
    }
}

impl Input {
    pub fn read(&self, input: Value, tool: &str) -> Result<Reading> {
        match self {
            Self::Declared(declared) => args::read(declared, input, tool),
            Self::Custom(schema) => schema.read(input, tool),
        }
    }

    pub fn schema(&self, dialect: Dialect) -> Value {
        match self {
            Self::Declared(declared) => args::schema(declared, dialect),
            Self::Custom(schema) => schema.in_dialect(dialect),
        }
    }

    pub fn is_checked_by_host(&self) -> bool {
        matches!(self, Self::Custom(schema) if schema.is_standard())
    }
}
