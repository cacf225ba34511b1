//! The rules: accounts, access, agents, conversations and turns.
