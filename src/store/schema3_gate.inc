R"sql(
-- A reply as its agent got it, where that is not what the model said. While its calls wait, and if
-- they never get a verdict, that is the reply without them.
CREATE TABLE deliveries (
  sandbox TEXT NOT NULL,
  turn INTEGER NOT NULL,
  place INTEGER NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (sandbox, turn, place),
  FOREIGN KEY (sandbox, turn) REFERENCES turns ON DELETE CASCADE
) STRICT;

-- Until this is set, `body` is the provider's, and its calls must pass the gate to be replayed.
ALTER TABLE replies ADD COLUMN judged INTEGER NOT NULL DEFAULT 0;
)sql"
