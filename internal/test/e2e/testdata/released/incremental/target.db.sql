CREATE TABLE t (id int, at int);
INSERT INTO t VALUES(1,1);
INSERT INTO t VALUES(2,1);
INSERT INTO t VALUES(3,2);
INSERT INTO t VALUES(4,2);
CREATE TABLE IF NOT EXISTS "_waybill_receipts" (job_key varchar(48) NOT NULL, slot integer NOT NULL,
			seq integer NOT NULL, token varchar(32) NOT NULL, body text NOT NULL, PRIMARY KEY (job_key, slot));
