//! What one thread does on its own: the scalar form's arithmetic, with branches and loops.

use std::cell::{RefCell, RefMut};
use std::collections::HashSet;
use std::mem;

use smallvec::SmallVec;

use crate::backend::scalar::{Code, Instruction, Op, Scalar, Type};

pub enum Statement {
    /// Of one element of an input.
    Read {
        result: Scalar,
        input: usize,
        offset: usize,
    },
    Compute {
        result: Scalar,
        op: Op,
        operands: SmallVec<[Scalar; 3]>,
    },
    /// A register that can be assigned to, and its first value.
    Declare(Scalar, Scalar),
    Assign(Scalar, Scalar),
    Unless(Scalar, Vec<Statement>),
    While(Scalar, Vec<Statement>),
}

/// A list of statements that grows.
#[derive(Default)]
pub struct Routine {
    /// Its instructions are those since the last statement.
    code: RefCell<Code>,
    statements: RefCell<Vec<Statement>>,
}

impl Routine {
    /// To add arithmetic.
    pub fn code(&self) -> RefMut<'_, Code> {
        self.code.borrow_mut()
    }

    pub fn read(&self, ty: Type, input: usize, offset: usize) -> Scalar {
        let result = self.code().register(ty);
        self.statements().push(Statement::Read { result, input, offset });
        result
    }

    /// The `usual` values if the `condition` holds. Otherwise `instead` is run, and gives others.
    pub fn unless(
        &self,
        condition: Scalar,
        usual: &[Scalar],
        instead: impl FnOnce() -> Vec<Scalar>,
    ) -> Vec<Scalar> {
        let variables = self.declare(usual);
        let body = self.block(&variables, instead);
        self.statements().push(Statement::Unless(condition, body));
        variables
    }

    /// Replaces the `state` by its `step`, for as long as its first value is true.
    #[cfg_attr(not(feature = "decompositions"), expect(dead_code, reason = "nothing else iterates"))]
    pub fn repeat(&self, state: &[Scalar], step: impl FnOnce(Vec<Scalar>) -> Vec<Scalar>) -> Vec<Scalar> {
        let variables = self.declare(state);
        // The step reads copies, which the assignments at its end leave alone.
        let body = self.block(&variables, || step(self.declare(&variables)));
        self.statements().push(Statement::While(variables[0], body));
        variables
    }

    /// The statements that the `results` need, and the most 32-bit registers that these keep at once.
    pub fn finish(self, results: impl Iterator<Item = Scalar>) -> (Vec<Statement>, usize) {
        let (mut statements, mut live) = (mem::take(&mut *self.statements()), Live::default());
        results.for_each(|result| live.add(result));
        live.prune(&mut statements);
        (statements, live.most_words)
    }

    fn statements(&self) -> RefMut<'_, Vec<Statement>> {
        let mut statements = self.statements.borrow_mut();
        statements.extend(self.code().instructions.drain(..).map(|instruction| {
            let Instruction::Compute { result, op, operands } = instruction else {
                unreachable!("only arithmetic is added")
            };
            Statement::Compute { result, op, operands }
        }));
        statements
    }

    fn declare(&self, values: &[Scalar]) -> Vec<Scalar> {
        let declare = |&value: &Scalar| {
            let variable = self.code().register(value.ty());
            self.statements().push(Statement::Declare(variable, value));
            variable
        };
        values.iter().map(declare).collect()
    }

    /// Statements that compute the `values`, and assign them to the `variables`. They share no result with others.
    fn block(&self, variables: &[Scalar], values: impl FnOnce() -> Vec<Scalar>) -> Vec<Statement> {
        let (before, known) = (mem::take(&mut *self.statements()), mem::take(&mut self.code().known));
        let assignments =
            variables.iter().zip(values()).map(|(&variable, value)| Statement::Assign(variable, value));
        self.statements().extend(assignments);
        self.code().known = known;
        mem::replace(&mut self.statements(), before)
    }
}

/// The registers that later statements read, as the statements are gone through backwards.
#[derive(Clone, Default)]
struct Live {
    registers: HashSet<Scalar>,
    words: usize,
    most_words: usize,
}

/// A truth value has a register of another kind.
fn words(register: Scalar) -> usize {
    if register.ty() == Type::Bool { 0 } else { register.ty().bytes() / 4 }
}

impl Live {
    fn add(&mut self, scalar: Scalar) {
        if scalar.bits().is_none() && self.registers.insert(scalar) {
            self.words += words(scalar);
            self.most_words = self.most_words.max(self.words);
        }
    }

    /// Goes back over a statement that writes `result`, and tells whether it is needed.
    fn define(&mut self, result: Scalar, operands: &[Scalar]) -> bool {
        let is_needed = self.registers.remove(&result);
        if is_needed {
            self.words -= words(result);
            operands.iter().for_each(|&operand| self.add(operand));
        }
        is_needed
    }

    /// The same for any statement. With `prunes`, it drops what is not needed from a body.
    fn pass(&mut self, statement: &mut Statement, prunes: bool) -> bool {
        let is_loop = matches!(statement, Statement::While(..));
        let (condition, body) = match statement {
            Statement::Read { result, .. } => return self.define(*result, &[]),
            Statement::Compute { result, operands, .. } => return self.define(*result, operands),
            Statement::Declare(variable, value) | Statement::Assign(variable, value) => {
                return self.define(*variable, &[*value]);
            }
            Statement::Unless(condition, body) | Statement::While(condition, body) => (*condition, body),
        };
        // What one turn reads must last through the turn before.
        let mut count = usize::MAX;
        while is_loop && mem::replace(&mut count, self.registers.len()) != count {
            self.add(condition);
            self.or_through(|live| body.iter_mut().rev().for_each(|inner| _ = live.pass(inner, false)));
        }
        self.or_through(|live| match prunes {
            true => live.prune(body),
            false => body.iter_mut().rev().for_each(|inner| _ = live.pass(inner, false)),
        });
        self.add(condition);
        true
    }

    /// Goes back over a body that may be skipped.
    fn or_through(&mut self, body: impl FnOnce(&mut Self)) {
        let mut inside = self.clone();
        body(&mut inside);
        self.most_words = inside.most_words;
        inside.registers.into_iter().for_each(|register| self.add(register));
    }

    fn prune(&mut self, statements: &mut Vec<Statement>) {
        statements.reverse();
        statements.retain_mut(|statement| self.pass(statement, true));
        statements.reverse();
    }
}
