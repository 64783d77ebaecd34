BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	cell_id INTEGER NOT NULL, 
	setup_key TEXT NOT NULL, 
	ordinal INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	rank INTEGER NOT NULL, 
	turn INTEGER NOT NULL, 
	avoid TEXT, 
	worker TEXT, 
	device TEXT, 
	host_key TEXT, 
	lease_until DATETIME, 
	started DATETIME, 
	finished DATETIME, 
	reusable BOOLEAN NOT NULL, 
	observation TEXT, 
	CONSTRAINT pk_attempts PRIMARY KEY (id), 
	CONSTRAINT fk_attempts_cell_id FOREIGN KEY(cell_id) REFERENCES cells (id), 
	CONSTRAINT fk_attempts_host_key FOREIGN KEY(host_key) REFERENCES hosts ("key"), 
	CONSTRAINT fk_attempts_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT fk_attempts_setup_key FOREIGN KEY(setup_key) REFERENCES setups ("key")
);
INSERT INTO "attempts" VALUES(1,1,1,'script-3790edc99eeec17c87a7b8220ce824b2',0,'done','93704ecef9b975ddf9630c0c058a3e9e','888a6308b749d244a6f5883f8d39b08f',0,0,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.419578','2026-12-25 14:04:31.431359',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":0,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":null,"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(2,1,2,'script-7276fe86713746c5dd927eec90c2ddbe',0,'done','93704ecef9b975ddf9630c0c058a3e9e','2fbbd3aecd3c16a8eb21bc7ff2d3fdc3',0,1,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.445527','2026-12-25 14:04:31.447698',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":0,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":null,"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(3,1,3,'script-802e22a6f50f43ec6be473182f1ecd19',0,'done','93704ecef9b975ddf9630c0c058a3e9e','df3a20a76dd22906434a3fff361e97fd',0,2,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.456112','2026-12-25 14:04:31.459798',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":1,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":{"type":"RuntimeError","message":"ScatterUpdate node with name ''a'' do not support scalar input","stage":"compile","causes":[],"source":"","owner":""},"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(4,1,4,'control-00f9993fa585e88307c02ce73fc6aacf',0,'done','93704ecef9b975ddf9630c0c058a3e9e','df3a20a76dd22906434a3fff361e97fd',0,0,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.476053','2026-12-25 14:04:31.478133',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":0,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":null,"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(5,1,2,'script-7276fe86713746c5dd927eec90c2ddbe',1,'done','93704ecef9b975ddf9630c0c058a3e9e','2fbbd3aecd3c16a8eb21bc7ff2d3fdc3',0,0,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.495398','2026-12-25 14:04:31.497558',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":0,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":null,"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(6,1,2,'script-7276fe86713746c5dd927eec90c2ddbe',2,'done','93704ecef9b975ddf9630c0c058a3e9e','2fbbd3aecd3c16a8eb21bc7ff2d3fdc3',0,1,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.508136','2026-12-25 14:04:31.510743',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":0,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":null,"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(7,1,3,'script-802e22a6f50f43ec6be473182f1ecd19',1,'done','93704ecef9b975ddf9630c0c058a3e9e','df3a20a76dd22906434a3fff361e97fd',0,2,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.520689','2026-12-25 14:04:31.523099',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":1,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":{"type":"RuntimeError","message":"ScatterUpdate node with name ''a'' do not support scalar input","stage":"compile","causes":[],"source":"","owner":""},"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(8,1,3,'script-802e22a6f50f43ec6be473182f1ecd19',2,'done','93704ecef9b975ddf9630c0c058a3e9e','df3a20a76dd22906434a3fff361e97fd',0,3,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.533550','2026-12-25 14:04:31.535809',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":1,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":{"type":"RuntimeError","message":"ScatterUpdate node with name ''a'' do not support scalar input","stage":"compile","causes":[],"source":"","owner":""},"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
INSERT INTO "attempts" VALUES(9,2,5,'script-3790edc99eeec17c87a7b8220ce824b2',1,'done','93704ecef9b975ddf9630c0c058a3e9e','888a6308b749d244a6f5883f8d39b08f',0,0,NULL,'lab-1','cpu','f0b7825285156db93054ca0ca9435142',NULL,'2026-12-25 14:04:31.581551','2026-12-25 14:04:31.583756',1,'{"version":1,"fault":null,"obstacle":null,"ending":"exited","exit_code":0,"signal":null,"crash_library":null,"stage":"exit","layer":null,"raised":null,"compiler_log":"","witness":{"version":"1.0","build":null,"touched":true,"compiles":1,"inferences":1,"nan_inferences":0,"stopped":false,"devices":[],"device_name":null,"precision":null,"quantized":false,"driver_version":null,"driver_library":null,"loaded_from_cache":null,"fallback":null},"outputs":[],"graph":null,"memory_samples":[],"timing":null,"pairs":[],"gpu_resets":[],"log":null,"artifacts":{},"python":null,"packages":{},"seconds":0.0,"peak_memory":0,"sandboxed":false}');
CREATE TABLE cells (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	role TEXT NOT NULL, 
	row_index INTEGER, 
	column_index INTEGER, 
	setup_key TEXT, 
	wanted INTEGER NOT NULL, 
	version TEXT NOT NULL, 
	verdict TEXT NOT NULL, 
	signature TEXT, 
	message TEXT, 
	attempts INTEGER NOT NULL, 
	reused BOOLEAN NOT NULL, 
	host TEXT, 
	finding TEXT NOT NULL, 
	CONSTRAINT pk_cells PRIMARY KEY (id), 
	CONSTRAINT fk_cells_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT fk_cells_setup_key FOREIGN KEY(setup_key) REFERENCES setups ("key")
);
INSERT INTO "cells" VALUES(1,1,'0,0','matrix',0,0,'script-3790edc99eeec17c87a7b8220ce824b2',1,'2024.0.0','pass',NULL,NULL,1,0,'lab-1','{"verdict":"pass","witnessed":true}');
INSERT INTO "cells" VALUES(2,1,'0,1','matrix',0,1,'script-7276fe86713746c5dd927eec90c2ddbe',3,'2024.2.0','pass',NULL,NULL,3,0,'lab-1','{"verdict":"pass","witnessed":true}');
INSERT INTO "cells" VALUES(3,1,'0,2','matrix',0,2,'script-802e22a6f50f43ec6be473182f1ecd19',3,'2024.3.0','fail','b657843f','ScatterUpdate node with name ''a'' do not support scalar input',3,0,'lab-1','{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "cells" VALUES(4,1,'control control-00f9993fa585e88307c02ce73fc6aacf','control',NULL,NULL,'control-00f9993fa585e88307c02ce73fc6aacf',1,'2024.3.0','pass',NULL,NULL,1,0,'lab-1','{"verdict":"pass","witnessed":true}');
INSERT INTO "cells" VALUES(5,2,'0,0','matrix',0,0,'script-3790edc99eeec17c87a7b8220ce824b2',2,'2024.0.0','pass',NULL,NULL,2,0,'lab-1','{"verdict":"pass","witnessed":true}');
INSERT INTO "cells" VALUES(6,2,'0,2','matrix',0,2,'script-802e22a6f50f43ec6be473182f1ecd19',3,'2024.3.0','fail','b657843f','ScatterUpdate node with name ''a'' do not support scalar input',3,1,'lab-1','{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "cells" VALUES(7,2,'control control-00f9993fa585e88307c02ce73fc6aacf','control',NULL,NULL,'control-00f9993fa585e88307c02ce73fc6aacf',1,'2024.3.0','pass',NULL,NULL,1,1,'lab-1','{"verdict":"pass","witnessed":true}');
INSERT INTO "cells" VALUES(8,2,'0,1','matrix',0,1,'script-7276fe86713746c5dd927eec90c2ddbe',3,'2024.2.0','pass',NULL,NULL,3,1,'lab-1','{"verdict":"pass","witnessed":true}');
CREATE TABLE changes (
	run_id INTEGER NOT NULL, 
	before_cell INTEGER NOT NULL, 
	after_cell INTEGER NOT NULL, 
	type TEXT NOT NULL, 
	CONSTRAINT pk_changes PRIMARY KEY (run_id, before_cell, after_cell), 
	CONSTRAINT fk_changes_after_cell FOREIGN KEY(after_cell) REFERENCES cells (id), 
	CONSTRAINT fk_changes_before_cell FOREIGN KEY(before_cell) REFERENCES cells (id), 
	CONSTRAINT fk_changes_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "changes" VALUES(1,2,3,'regressed');
INSERT INTO "changes" VALUES(2,8,6,'regressed');
CREATE TABLE closures (
	worker TEXT NOT NULL, 
	device TEXT NOT NULL, 
	state TEXT NOT NULL, 
	closure TEXT NOT NULL, 
	CONSTRAINT pk_closures PRIMARY KEY (worker, device, state)
);
CREATE TABLE hosts (
	"key" TEXT NOT NULL, 
	host TEXT NOT NULL, 
	CONSTRAINT pk_hosts PRIMARY KEY ("key")
);
INSERT INTO "hosts" VALUES('f0b7825285156db93054ca0ca9435142','{"name":"lab-1","kernel":"6","machine":"x86_64","isa":"avx2","python":"3.11","pythons":[],"slots":1,"memory":0,"devices":[{"id":"cpu","name":"cpu","kind":"cpu","virtual":false,"title":"","chip":"","drivers":[]}],"sandboxed":false,"allows_network":true,"allows_indexes":true,"online":true}');
CREATE TABLE links (
	cell_id INTEGER NOT NULL, 
	attempt_id INTEGER NOT NULL, 
	finding TEXT, 
	CONSTRAINT pk_links PRIMARY KEY (cell_id, attempt_id), 
	CONSTRAINT fk_links_attempt_id FOREIGN KEY(attempt_id) REFERENCES attempts (id), 
	CONSTRAINT fk_links_cell_id FOREIGN KEY(cell_id) REFERENCES cells (id)
);
INSERT INTO "links" VALUES(1,1,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(2,2,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(3,3,'{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "links" VALUES(4,4,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(2,5,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(2,6,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(3,7,'{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "links" VALUES(3,8,'{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "links" VALUES(5,1,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(6,3,'{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "links" VALUES(7,4,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(5,9,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(8,2,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(8,5,'{"verdict":"pass","witnessed":true}');
INSERT INTO "links" VALUES(6,7,'{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "links" VALUES(6,8,'{"verdict":"fail","kind":"exception","signature":"b657843f","message":"ScatterUpdate node with name ''a'' do not support scalar input","witnessed":true}');
INSERT INTO "links" VALUES(8,6,'{"verdict":"pass","witnessed":true}');
CREATE TABLE logins (
	hash TEXT NOT NULL, 
	token_hash TEXT NOT NULL, 
	expires DATETIME NOT NULL, 
	CONSTRAINT pk_logins PRIMARY KEY (hash), 
	CONSTRAINT fk_logins_token_hash FOREIGN KEY(token_hash) REFERENCES tokens (hash)
);
CREATE TABLE news (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	job TEXT NOT NULL, 
	type TEXT NOT NULL, 
	news TEXT NOT NULL, 
	CONSTRAINT pk_news PRIMARY KEY (id)
);
CREATE TABLE nights (
	id INTEGER NOT NULL, 
	watch TEXT NOT NULL, 
	status TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	CONSTRAINT pk_nights PRIMARY KEY (id), 
	CONSTRAINT fk_nights_watch FOREIGN KEY(watch) REFERENCES watches (name)
);
CREATE TABLE notices (
	id INTEGER NOT NULL, 
	watch TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	notice TEXT NOT NULL, 
	told TEXT NOT NULL, 
	owed BOOLEAN NOT NULL, 
	CONSTRAINT pk_notices PRIMARY KEY (id), 
	CONSTRAINT fk_notices_watch FOREIGN KEY(watch) REFERENCES watches (name)
);
CREATE TABLE results (
	job TEXT NOT NULL, 
	version TEXT NOT NULL, 
	"row" TEXT NOT NULL, 
	repro TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	"virtual" BOOLEAN NOT NULL, 
	verdict TEXT NOT NULL, 
	signature TEXT, 
	run_id INTEGER NOT NULL, 
	cell_id INTEGER NOT NULL, 
	axes TEXT NOT NULL, 
	CONSTRAINT pk_results PRIMARY KEY (job, version, "row"), 
	CONSTRAINT fk_results_cell_id FOREIGN KEY(cell_id) REFERENCES cells (id), 
	CONSTRAINT fk_results_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	state TEXT NOT NULL, 
	issue TEXT, 
	priority INTEGER NOT NULL, 
	fresh BOOLEAN NOT NULL, 
	rules INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	finished DATETIME, 
	recorded DATETIME, 
	summary TEXT NOT NULL, 
	goal TEXT NOT NULL, 
	job TEXT NOT NULL, 
	matrix TEXT NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES(1,'scatter-update-scalar-index','matrix','done',NULL,0,0,1,'2026-12-25 14:04:31.365162','2026-12-25 14:04:31.542613',NULL,'{"controls":[],"references":[],"notes":[],"failed_prepare":null,"workarounds":[],"tried":[],"reduction":null}','{"kind":"matrix"}','{"name":"scatter-update-scalar-index","issue":null,"priority":0,"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"text":"name: scatter-update-scalar-index\nscript: repro.py\nopenvino: 2023.0..2026.5.1\nenv: {ONEDNN_MAX_CPU_ISA: AVX2}\n","places":{"":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":null},"name":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":1},"script":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":2},"openvino":{"file":"--openvino","line":null},"env":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":4},"openvino 2024.0..2024.3":{"file":"--openvino","line":null}},"variants":[{"name":null,"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"files":["repro.py"],"inputs":null,"expect":null,"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"precisions":[],"shapes":[],"vias":[],"packages":{}}],"openvino":["2024.0..2024.3"],"devices":["cpu"],"drivers":[],"pythons":[],"precisions":[],"shapes":[],"caches":[],"vias":[],"packages":{},"sets":[],"across":null,"criteria":{"bug":null,"tolerance":null,"tolerances":{},"allow_nan":false,"lines":{"wrong":[],"harmless":[]}},"checks":["outputs"],"repeat":1,"indexes":[],"prepare":null,"timeout":600.0,"memory":null,"network":false}','{"across":"openvino","columns":[{"label":"2024.0.0","openvino":{"version":"2024.0.0","channel":"release","wheels":[{"filename":"openvino-2024.0.0-102-py3-none-any.whl","url":"https://x.test/openvino-2024.0.0-102-py3-none-any.whl","sha256":null}]},"without_openvino":false,"packages":{},"python":null,"driver":null,"listed":true},{"label":"2024.2.0","openvino":{"version":"2024.2.0","channel":"release","wheels":[{"filename":"openvino-2024.2.0-103-py3-none-any.whl","url":"https://x.test/openvino-2024.2.0-103-py3-none-any.whl","sha256":null}]},"without_openvino":false,"packages":{},"python":null,"driver":null,"listed":true},{"label":"2024.3.0","openvino":{"version":"2024.3.0","channel":"release","wheels":[{"filename":"openvino-2024.3.0-104-py3-none-any.whl","url":"https://x.test/openvino-2024.3.0-104-py3-none-any.whl","sha256":null}]},"without_openvino":false,"packages":{},"python":null,"driver":null,"listed":true}],"rows":[{"axes":{"device":"cpu"},"setup":{"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"environment":{"openvino":null,"packages":{},"python":null,"indexes":[],"wheels":[]},"target":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"precision":null,"shape":null,"cache":"off","checks":["outputs"],"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"inputs":null,"expect":null,"timeout":600.0,"memory":null,"network":false,"baseline":null},"targets":{}}],"criteria":{"bug":null,"tolerance":null,"tolerances":{},"allow_nan":false,"lines":{"wrong":[],"harmless":[]}},"repeat":1,"prepare":null,"cpu":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"releases":[{"version":"2023.0.0","channel":"release","wheels":[{"filename":"openvino-2023.0.0-100-py3-none-any.whl","url":"https://x.test/openvino-2023.0.0-100-py3-none-any.whl","sha256":null}]},{"version":"2023.3.0","channel":"release","wheels":[{"filename":"openvino-2023.3.0-101-py3-none-any.whl","url":"https://x.test/openvino-2023.3.0-101-py3-none-any.whl","sha256":null}]},{"version":"2024.0.0","channel":"release","wheels":[{"filename":"openvino-2024.0.0-102-py3-none-any.whl","url":"https://x.test/openvino-2024.0.0-102-py3-none-any.whl","sha256":null}]},{"version":"2024.2.0","channel":"release","wheels":[{"filename":"openvino-2024.2.0-103-py3-none-any.whl","url":"https://x.test/openvino-2024.2.0-103-py3-none-any.whl","sha256":null}]},{"version":"2024.3.0","channel":"release","wheels":[{"filename":"openvino-2024.3.0-104-py3-none-any.whl","url":"https://x.test/openvino-2024.3.0-104-py3-none-any.whl","sha256":null}]},{"version":"2024.10.0","channel":"release","wheels":[{"filename":"openvino-2024.10.0-105-py3-none-any.whl","url":"https://x.test/openvino-2024.10.0-105-py3-none-any.whl","sha256":null}]},{"version":"2025.4.0","channel":"release","wheels":[{"filename":"openvino-2025.4.0-106-py3-none-any.whl","url":"https://x.test/openvino-2025.4.0-106-py3-none-any.whl","sha256":null}]},{"version":"2025.4.1","channel":"release","wheels":[{"filename":"openvino-2025.4.1-107-py3-none-any.whl","url":"https://x.test/openvino-2025.4.1-107-py3-none-any.whl","sha256":null}]},{"version":"2026.5.1","channel":"release","wheels":[{"filename":"openvino-2026.5.1-108-py3-none-any.whl","url":"https://x.test/openvino-2026.5.1-108-py3-none-any.whl","sha256":null}]}]}');
INSERT INTO "runs" VALUES(2,'scatter-update-scalar-index','bisect','done',NULL,0,0,1,'2026-12-25 14:04:31.546404','2026-12-25 14:04:31.622947',NULL,'{"controls":[],"references":[],"notes":[],"failed_prepare":null,"workarounds":[],"tried":[],"reduction":null}','{"kind":"bisect","nightly":false,"parallel":1}','{"name":"scatter-update-scalar-index","issue":null,"priority":0,"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"text":"name: scatter-update-scalar-index\nscript: repro.py\nopenvino: 2023.0..2026.5.1\nenv: {ONEDNN_MAX_CPU_ISA: AVX2}\n","places":{"":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":null},"name":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":1},"script":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":2},"openvino":{"file":"--openvino","line":null},"env":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":4},"openvino 2024.0..2024.3":{"file":"--openvino","line":null}},"variants":[{"name":null,"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"files":["repro.py"],"inputs":null,"expect":null,"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"precisions":[],"shapes":[],"vias":[],"packages":{}}],"openvino":["2024.0..2024.3"],"devices":["cpu"],"drivers":[],"pythons":[],"precisions":[],"shapes":[],"caches":[],"vias":[],"packages":{},"sets":[],"across":null,"criteria":{"bug":null,"tolerance":null,"tolerances":{},"allow_nan":false,"lines":{"wrong":[],"harmless":[]}},"checks":["outputs"],"repeat":1,"indexes":[],"prepare":null,"timeout":600.0,"memory":null,"network":false}','{"across":"openvino","columns":[{"label":"2024.0.0","openvino":{"version":"2024.0.0","channel":"release","wheels":[{"filename":"openvino-2024.0.0-102-py3-none-any.whl","url":"https://x.test/openvino-2024.0.0-102-py3-none-any.whl","sha256":null}]},"without_openvino":false,"packages":{},"python":null,"driver":null,"listed":true},{"label":"2024.2.0","openvino":{"version":"2024.2.0","channel":"release","wheels":[{"filename":"openvino-2024.2.0-103-py3-none-any.whl","url":"https://x.test/openvino-2024.2.0-103-py3-none-any.whl","sha256":null}]},"without_openvino":false,"packages":{},"python":null,"driver":null,"listed":false},{"label":"2024.3.0","openvino":{"version":"2024.3.0","channel":"release","wheels":[{"filename":"openvino-2024.3.0-104-py3-none-any.whl","url":"https://x.test/openvino-2024.3.0-104-py3-none-any.whl","sha256":null}]},"without_openvino":false,"packages":{},"python":null,"driver":null,"listed":true}],"rows":[{"axes":{"device":"cpu"},"setup":{"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"environment":{"openvino":null,"packages":{},"python":null,"indexes":[],"wheels":[]},"target":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"precision":null,"shape":null,"cache":"off","checks":["outputs"],"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"inputs":null,"expect":null,"timeout":600.0,"memory":null,"network":false,"baseline":null},"targets":{}}],"criteria":{"bug":null,"tolerance":null,"tolerances":{},"allow_nan":false,"lines":{"wrong":[],"harmless":[]}},"repeat":1,"prepare":null,"cpu":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"releases":[{"version":"2023.0.0","channel":"release","wheels":[{"filename":"openvino-2023.0.0-100-py3-none-any.whl","url":"https://x.test/openvino-2023.0.0-100-py3-none-any.whl","sha256":null}]},{"version":"2023.3.0","channel":"release","wheels":[{"filename":"openvino-2023.3.0-101-py3-none-any.whl","url":"https://x.test/openvino-2023.3.0-101-py3-none-any.whl","sha256":null}]},{"version":"2024.0.0","channel":"release","wheels":[{"filename":"openvino-2024.0.0-102-py3-none-any.whl","url":"https://x.test/openvino-2024.0.0-102-py3-none-any.whl","sha256":null}]},{"version":"2024.2.0","channel":"release","wheels":[{"filename":"openvino-2024.2.0-103-py3-none-any.whl","url":"https://x.test/openvino-2024.2.0-103-py3-none-any.whl","sha256":null}]},{"version":"2024.3.0","channel":"release","wheels":[{"filename":"openvino-2024.3.0-104-py3-none-any.whl","url":"https://x.test/openvino-2024.3.0-104-py3-none-any.whl","sha256":null}]},{"version":"2024.10.0","channel":"release","wheels":[{"filename":"openvino-2024.10.0-105-py3-none-any.whl","url":"https://x.test/openvino-2024.10.0-105-py3-none-any.whl","sha256":null}]},{"version":"2025.4.0","channel":"release","wheels":[{"filename":"openvino-2025.4.0-106-py3-none-any.whl","url":"https://x.test/openvino-2025.4.0-106-py3-none-any.whl","sha256":null}]},{"version":"2025.4.1","channel":"release","wheels":[{"filename":"openvino-2025.4.1-107-py3-none-any.whl","url":"https://x.test/openvino-2025.4.1-107-py3-none-any.whl","sha256":null}]},{"version":"2026.5.1","channel":"release","wheels":[{"filename":"openvino-2026.5.1-108-py3-none-any.whl","url":"https://x.test/openvino-2026.5.1-108-py3-none-any.whl","sha256":null}]}]}');
CREATE TABLE setups (
	"key" TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	setup TEXT NOT NULL, 
	CONSTRAINT pk_setups PRIMARY KEY ("key")
);
INSERT INTO "setups" VALUES('script-3790edc99eeec17c87a7b8220ce824b2','93704ecef9b975ddf9630c0c058a3e9e','888a6308b749d244a6f5883f8d39b08f','{"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"environment":{"openvino":{"version":"2024.0.0","channel":"release","wheels":[{"filename":"openvino-2024.0.0-102-py3-none-any.whl","url":"https://x.test/openvino-2024.0.0-102-py3-none-any.whl","sha256":null}]},"packages":{},"python":null,"indexes":[],"wheels":[]},"target":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"precision":null,"shape":null,"cache":"off","checks":["outputs"],"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"inputs":null,"expect":null,"timeout":600.0,"memory":null,"network":false,"baseline":null}');
INSERT INTO "setups" VALUES('script-7276fe86713746c5dd927eec90c2ddbe','93704ecef9b975ddf9630c0c058a3e9e','2fbbd3aecd3c16a8eb21bc7ff2d3fdc3','{"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"environment":{"openvino":{"version":"2024.2.0","channel":"release","wheels":[{"filename":"openvino-2024.2.0-103-py3-none-any.whl","url":"https://x.test/openvino-2024.2.0-103-py3-none-any.whl","sha256":null}]},"packages":{},"python":null,"indexes":[],"wheels":[]},"target":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"precision":null,"shape":null,"cache":"off","checks":["outputs"],"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"inputs":null,"expect":null,"timeout":600.0,"memory":null,"network":false,"baseline":null}');
INSERT INTO "setups" VALUES('script-802e22a6f50f43ec6be473182f1ecd19','93704ecef9b975ddf9630c0c058a3e9e','df3a20a76dd22906434a3fff361e97fd','{"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"environment":{"openvino":{"version":"2024.3.0","channel":"release","wheels":[{"filename":"openvino-2024.3.0-104-py3-none-any.whl","url":"https://x.test/openvino-2024.3.0-104-py3-none-any.whl","sha256":null}]},"packages":{},"python":null,"indexes":[],"wheels":[]},"target":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"precision":null,"shape":null,"cache":"off","checks":["outputs"],"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"inputs":null,"expect":null,"timeout":600.0,"memory":null,"network":false,"baseline":null}');
INSERT INTO "setups" VALUES('control-00f9993fa585e88307c02ce73fc6aacf','93704ecef9b975ddf9630c0c058a3e9e','df3a20a76dd22906434a3fff361e97fd','{"repro":{"kind":"control","layers":["ReLU","MatMul","Convolution"]},"environment":{"openvino":{"version":"2024.3.0","channel":"release","wheels":[{"filename":"openvino-2024.3.0-104-py3-none-any.whl","url":"https://x.test/openvino-2024.3.0-104-py3-none-any.whl","sha256":null}]},"packages":{},"python":null,"indexes":[],"wheels":[]},"target":{"device":"cpu","kind":"cpu","virtual":false,"chip":"","host_kind":"088528faefa3","driver":null},"files":{},"folder":null,"precision":null,"shape":null,"cache":"off","checks":["outputs"],"config":{},"env":{},"inputs":null,"expect":null,"timeout":180.0,"memory":null,"network":false,"baseline":null}');
CREATE TABLE sightings (
	run_id INTEGER NOT NULL, 
	signature TEXT NOT NULL, 
	job TEXT NOT NULL, 
	words TEXT NOT NULL, 
	sighting TEXT NOT NULL, 
	CONSTRAINT pk_sightings PRIMARY KEY (run_id, signature), 
	CONSTRAINT fk_sightings_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE TABLE tokens (
	hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	revoked DATETIME, 
	CONSTRAINT pk_tokens PRIMARY KEY (hash)
);
INSERT INTO "tokens" VALUES('68737fcad34aa49ac4d0d7d63ec7ae97d40acc4167847586d106863b034c19c2','lab-1','worker','2026-12-25 14:04:31.642499',NULL);
CREATE TABLE watches (
	name TEXT NOT NULL, 
	issue TEXT, 
	schedule TEXT NOT NULL, 
	due DATETIME NOT NULL, 
	standing TEXT NOT NULL, 
	job TEXT NOT NULL, 
	CONSTRAINT pk_watches PRIMARY KEY (name)
);
INSERT INTO "watches" VALUES('scatter-update-scalar-index',NULL,'0 3 * * *','2026-12-26 03:00:00.000000','{"last_results":[],"answered":null}','{"name":"scatter-update-scalar-index","issue":null,"priority":0,"files":{"repro.py":{"sha256":"e510ae2b1ff5f68bb62993c34b5e94be3c5769835d732ba36dda62fe544a3adc","size":717,"executable":false}},"folder":null,"text":"name: scatter-update-scalar-index\nscript: repro.py\nopenvino: 2023.0..2026.5.1\nenv: {ONEDNN_MAX_CPU_ISA: AVX2}\n","places":{"":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":null},"name":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":1},"script":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":2},"openvino":{"file":"--openvino","line":null},"env":{"file":"jobs/cpu-scatter-update-scalar-index/job.yaml","line":4},"openvino 2024.0..2024.3":{"file":"--openvino","line":null}},"variants":[{"name":null,"repro":{"kind":"script","script":"repro.py","args":[],"replace_cpu":false},"files":["repro.py"],"inputs":null,"expect":null,"config":{},"env":{"ONEDNN_MAX_CPU_ISA":"AVX2"},"precisions":[],"shapes":[],"vias":[],"packages":{}}],"openvino":["nightly"],"devices":["cpu"],"drivers":[],"pythons":[],"precisions":[],"shapes":[],"caches":[],"vias":[],"packages":{},"sets":[],"across":"openvino","criteria":{"bug":null,"tolerance":null,"tolerances":{},"allow_nan":false,"lines":{"wrong":[],"harmless":[]}},"checks":["outputs"],"repeat":1,"indexes":[],"prepare":null,"timeout":600.0,"memory":null,"network":false}');
CREATE TABLE workers (
	name TEXT NOT NULL, 
	session TEXT NOT NULL, 
	seen DATETIME NOT NULL, 
	host TEXT NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_news_job ON news (job, id);
CREATE UNIQUE INDEX ix_news_key ON news ("key");
CREATE INDEX ix_runs_name ON runs (name, id);
CREATE INDEX ix_runs_state ON runs (state);
CREATE INDEX ix_runs_unrecorded ON runs (id) WHERE finished IS NOT NULL AND (recorded IS NULL OR recorded <> finished);
CREATE UNIQUE INDEX ix_cells_run ON cells (run_id, "key");
CREATE INDEX ix_cells_signature ON cells (signature, role, verdict, id) WHERE signature IS NOT NULL;
CREATE INDEX ix_nights_status ON nights (status);
CREATE INDEX ix_nights_watch ON nights (watch, id);
CREATE UNIQUE INDEX ix_notices_key ON notices ("key");
CREATE INDEX ix_sightings_signature ON sightings (signature, job, run_id);
CREATE INDEX ix_attempts_queue ON attempts (lane, rank, turn, id) WHERE state = 'queued';
CREATE INDEX ix_attempts_run ON attempts (run_id, state, environment);
CREATE INDEX ix_attempts_setup ON attempts (setup_key);
CREATE INDEX ix_attempts_under_way ON attempts (worker) WHERE state IN ('sent', 'running');
CREATE INDEX ix_results_signature ON results (signature, version) WHERE signature IS NOT NULL;
CREATE INDEX ix_results_version ON results (version, job, verdict, "virtual", cell_id);
COMMIT;
