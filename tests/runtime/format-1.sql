-- A cache or bundle of format 1, which every later Cubelet that says it reads that format must open.
PRAGMA application_id = 1131766373;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (key TEXT PRIMARY KEY, used INTEGER, size INTEGER, checksum INTEGER, kind TEXT, name TEXT, device TEXT, library TEXT, content BLOB);
INSERT INTO "entries" VALUES('58085048f74f0db5c83b8aed4c3e48d3',1798203654207026,264,-4909357166932905015,'kernel','tuned','reference (an interpreter of the unoptimised IR)','0.1.0+0123abcd',X'7665726966696564');
INSERT INTO "entries" VALUES('d02b841a69604dd60bd0ee0deb011cd3',1798203654209754,269,-667217173735053539,'tuning','subtract i32x1[<=128/4]: cubes units=50','reference (an interpreter of the unoptimised IR)','0.1.0+0123abcd',X'72616E6B696E672D3120312030');
CREATE INDEX by_use ON entries (used, size);
COMMIT;
