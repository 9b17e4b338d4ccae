-- Schema version 1, which must always open. Never change this file.
CREATE TABLE ringserve_schema (version INTEGER NOT NULL PRIMARY KEY);
CREATE TABLE ringserve_users (name TEXT NOT NULL PRIMARY KEY, password_hash TEXT NOT NULL, created BIGINT NOT NULL);
CREATE TABLE ringserve_sessions (token_hash TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL, expires BIGINT NOT NULL);
CREATE INDEX ringserve_sessions_name ON ringserve_sessions (name);
CREATE INDEX ringserve_sessions_expires ON ringserve_sessions (expires);
INSERT INTO ringserve_schema VALUES (1);
INSERT INTO ringserve_users VALUES ('ada', '$2a$11$ringserveVersionOne...5bqCuD6dg934SPhhn6WUipBMjM5znSa', 1700000000);
INSERT INTO ringserve_sessions VALUES ('bba28452426ad20a94532e7db3667d41036c1e9ca747af7c607f71268d75b536', 'ada', 32503680000);
