-- Four simulated campaigns in mid-run that hold every memo of format 2. Never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
CREATE TABLE answers (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	submission_id INTEGER, 
	rater_id INTEGER NOT NULL, 
	a INTEGER NOT NULL, 
	b INTEGER NOT NULL, 
	rating DOUBLE NOT NULL, 
	low DOUBLE, 
	high DOUBLE, 
	histogram JSON, 
	seconds DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	FOREIGN KEY(rater_id) REFERENCES raters (id), 
	FOREIGN KEY(submission_id) REFERENCES submissions (id)
);
INSERT INTO "answers" VALUES(1,1,1,1,3,6,3.78,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(2,1,1,1,2,6,8.57,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(3,1,1,1,2,3,5.25,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(4,1,1,1,2,7,0.64,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(5,1,1,1,4,5,2.88,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(6,1,1,1,1,7,6.47,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(7,1,1,1,0,3,8.06,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(8,1,1,1,3,7,5.39,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(9,1,1,1,0,7,9.89,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(10,1,1,1,0,1,2.53,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(11,1,2,2,2,4,10.0,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(12,1,2,2,5,7,6.75,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(13,1,2,2,3,4,5.04,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(14,1,2,2,4,6,3.06,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(15,1,2,2,5,6,1.38,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(16,1,2,2,0,5,9.04,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(17,1,2,2,1,6,8.31,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(18,1,2,2,1,4,4.59,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(19,1,2,2,0,2,10.0,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(20,1,2,2,0,1,2.24,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(21,2,3,3,2,7,5.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(22,2,3,3,0,1,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(23,2,3,3,4,6,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(24,2,3,3,5,6,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(25,2,3,3,2,4,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(26,2,3,3,3,4,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(27,2,3,3,3,6,3.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(28,2,3,3,2,3,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(29,2,3,3,2,6,4.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(30,2,3,3,5,7,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(31,3,NULL,4,0,1,3.0,NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(32,3,4,5,0,2,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(33,3,4,5,0,5,5.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(34,3,4,5,4,6,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(35,3,4,5,1,7,6.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(36,3,4,5,3,5,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(37,3,4,5,6,7,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(38,3,4,5,1,4,3.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(39,3,4,5,0,6,6.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(40,3,4,5,1,3,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(41,3,4,5,5,7,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(42,3,5,6,4,5,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(43,3,5,6,0,2,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(44,3,5,6,3,7,4.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(45,3,5,6,3,4,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(46,3,5,6,2,3,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(47,3,5,6,2,4,2.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(48,3,5,6,2,5,3.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(49,3,5,6,2,7,5.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(50,3,5,6,2,6,4.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(51,3,5,6,3,6,3.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(52,4,6,7,4,5,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(53,4,6,7,2,7,5.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(54,4,6,7,0,7,7.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(55,4,6,7,0,3,3.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(56,4,6,7,3,6,3.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(57,4,6,7,2,3,1.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(58,4,6,7,3,7,4.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(59,4,6,7,2,6,4.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(60,4,6,7,1,7,6.0,NULL,NULL,NULL,2.5);
INSERT INTO "answers" VALUES(61,4,6,7,0,1,1.0,NULL,NULL,NULL,2.5);
CREATE TABLE bonuses (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	submission TEXT NOT NULL, 
	amount BIGINT NOT NULL, 
	sent_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	UNIQUE (token)
);
CREATE TABLE campaigns (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	config JSON NOT NULL, 
	folder TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	stopped_because TEXT, 
	budget BIGINT, 
	spent BIGINT NOT NULL, 
	reserved BIGINT NOT NULL, 
	places INTEGER NOT NULL, 
	answers INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT within_budget CHECK (reserved >= 0 AND spent + reserved <= budget), 
	UNIQUE (name)
);
INSERT INTO "campaigns" VALUES(1,'sandbox','4b5e0b0f1ba91650efd2ec625d4ead23','{"name": "sandbox", "items": "sandbox/items.csv", "ratings": null, "question": {"prompt": "How far apart are these?", "kind": "rating", "scale": {"min": 0.0, "max": 10.0, "high": "different", "step": null, "labels": null}, "title": null, "instructions": "", "consent": "", "widget": null, "allow_range": false}, "platform": {"kind": "sandbox", "lifetime_minutes": 1440.0, "auto_approve_days": 3.0, "description": null, "keywords": "similarity, rating, comparison", "qualifications": {"locales": [], "min_approval_percent": null, "min_approved": null, "adult": false, "masters": false, "custom": []}, "calls_per_second": null, "concurrency": 16, "ids_only": false}, "crowd": {"replay": "sandbox/ratings.csv", "truth": null, "raters": null, "noise": null, "bias": 0.0, "wrong": 0.0, "spam": 0.0, "delay_seconds": 0.0, "abandonment": 0.0, "faults": {"throttling": 0.0, "server_errors": 0.0, "lost_replies": 0.0, "expired_tokens": 0.0, "visibility_seconds": 0.0, "latency_seconds": 0.0, "funds": null, "top_up_seconds": 1.0, "late_work": 0.0, "reassigned": 0.0, "malformed_answers": 0.0, "empty_answers": 0.0}}, "pay": {"per_task": "0.3", "pairs_per_task": 10, "bonus": "0", "minutes_per_task": null, "minutes_allowed": null}, "budget": {"money": null, "answers": 60, "raters": null}, "target": null, "mode": "hybrid", "tasks_per_round": 2, "raters_per_pair": 1, "raters": {"max_tasks": 10, "screening": {"gold": [], "gold_per_task": 1, "identical_per_task": 0, "repeats_per_task": 0}, "select": true, "voting": "weighted", "siblings": [], "sibling_groups": "non-uniform"}, "estimator": "tri-exp", "selection": "best", "seed": 1, "buckets": 4, "aggregation": "convolution", "correctness": null, "relaxation": 1.0, "least_squares_weight": 0.5}','sandbox/out',0,'running',NULL,NULL,0,72,2,20,1.79904381983348822591e+09);
INSERT INTO "campaigns" VALUES(2,'first','e62f1d6c8a212f9df12b1884aafd887b','{"name": "first", "items": "first/items.csv", "ratings": null, "question": {"prompt": "How far apart are these?", "kind": "rating", "scale": {"min": 0.0, "max": 10.0, "high": "different", "step": null, "labels": null}, "title": null, "instructions": "", "consent": "", "widget": null, "allow_range": false}, "platform": {"kind": "panel", "host": "127.0.0.1", "port": null, "public_url": null, "proxies": [], "grace_minutes": null, "invitations": [], "currency": "$", "arrivals_per_address": 300}, "crowd": {"replay": "first/ratings.csv", "truth": null, "raters": null, "noise": null, "bias": 0.0, "wrong": 0.0, "spam": 0.0, "delay_seconds": 0.0, "abandonment": 0.0, "faults": {"throttling": 0.0, "server_errors": 0.0, "lost_replies": 0.0, "expired_tokens": 0.0, "visibility_seconds": 0.0, "latency_seconds": 0.0, "funds": null, "top_up_seconds": 1.0, "late_work": 0.0, "reassigned": 0.0, "malformed_answers": 0.0, "empty_answers": 0.0}}, "pay": {"per_task": "0.3", "pairs_per_task": 10, "bonus": "0", "minutes_per_task": null, "minutes_allowed": null}, "budget": {"money": null, "answers": 60, "raters": null}, "target": null, "mode": "hybrid", "tasks_per_round": 2, "raters_per_pair": 1, "raters": {"max_tasks": 10, "screening": {"gold": [], "gold_per_task": 1, "identical_per_task": 0, "repeats_per_task": 0}, "select": false, "voting": "weighted", "siblings": [], "sibling_groups": "non-uniform"}, "estimator": "tri-exp", "selection": "best", "seed": 1, "buckets": 4, "aggregation": "convolution", "correctness": null, "relaxation": 1.0, "least_squares_weight": 0.5}','first/out',0,'running',NULL,NULL,30,0,1,10,1.79904382509607768062e+09);
INSERT INTO "campaigns" VALUES(3,'panel','f902e3161fb91ab6398c8bb8a3f84530','{"name": "panel", "items": "panel/items.csv", "ratings": "own.csv", "question": {"prompt": "How far apart are these?", "kind": "rating", "scale": {"min": 0.0, "max": 10.0, "high": "different", "step": null, "labels": null}, "title": null, "instructions": "", "consent": "", "widget": null, "allow_range": false}, "platform": {"kind": "panel", "host": "127.0.0.1", "port": null, "public_url": null, "proxies": [], "grace_minutes": null, "invitations": [], "currency": "$", "arrivals_per_address": 300}, "crowd": {"replay": "panel/ratings.csv", "truth": null, "raters": null, "noise": null, "bias": 0.0, "wrong": 0.0, "spam": 0.0, "delay_seconds": 0.0, "abandonment": 0.0, "faults": {"throttling": 0.0, "server_errors": 0.0, "lost_replies": 0.0, "expired_tokens": 0.0, "visibility_seconds": 0.0, "latency_seconds": 0.0, "funds": null, "top_up_seconds": 1.0, "late_work": 0.0, "reassigned": 0.0, "malformed_answers": 0.0, "empty_answers": 0.0}}, "pay": {"per_task": "0.3", "pairs_per_task": 10, "bonus": "0", "minutes_per_task": null, "minutes_allowed": null}, "budget": {"money": null, "answers": 60, "raters": null}, "target": null, "mode": "hybrid", "tasks_per_round": 2, "raters_per_pair": 1, "raters": {"max_tasks": 10, "screening": {"gold": [], "gold_per_task": 1, "identical_per_task": 0, "repeats_per_task": 0}, "select": true, "voting": "weighted", "siblings": [{"name": "first", "folder": null, "share": "rewards"}, {"name": "first", "folder": null, "share": "choices"}], "sibling_groups": "non-uniform"}, "estimator": "tri-exp", "selection": "best", "seed": 1, "buckets": 4, "aggregation": "convolution", "correctness": null, "relaxation": 1.0, "least_squares_weight": 0.5}','panel/out',0,'running',NULL,NULL,60,0,2,21,1.79904382648832726482e+09);
INSERT INTO "campaigns" VALUES(4,'prolific','ed1d1e606dd555f83ac38335219ca0dc','{"name": "prolific", "items": "prolific/items.csv", "ratings": null, "question": {"prompt": "How far apart are these?", "kind": "rating", "scale": {"min": 0.0, "max": 10.0, "high": "different", "step": null, "labels": null}, "title": null, "instructions": "", "consent": "", "widget": null, "allow_range": false}, "platform": {"kind": "prolific", "host": "127.0.0.1", "port": null, "public_url": null, "proxies": [], "grace_minutes": null, "endpoint": "http://127.0.0.1:35051/api/v1", "project": null, "currency": "GBP", "fee_percent": "42.8", "overrun": "1", "filters": {}, "poll_seconds": 0.05, "calls_per_second": 10000.0, "bonus_wait_minutes": 30.0}, "crowd": {"replay": "prolific/ratings.csv", "truth": null, "raters": null, "noise": null, "bias": 0.0, "wrong": 0.0, "spam": 0.0, "delay_seconds": 0.0, "abandonment": 0.0, "faults": {"throttling": 0.0, "server_errors": 0.0, "lost_replies": 0.0, "expired_tokens": 0.0, "visibility_seconds": 0.0, "latency_seconds": 0.0, "funds": null, "top_up_seconds": 1.0, "late_work": 0.0, "reassigned": 0.0, "malformed_answers": 0.0, "empty_answers": 0.0}}, "pay": {"per_task": "0.3", "pairs_per_task": 10, "bonus": "0", "minutes_per_task": null, "minutes_allowed": null}, "budget": {"money": null, "answers": 60, "raters": null}, "target": null, "mode": "hybrid", "tasks_per_round": 2, "raters_per_pair": 1, "raters": {"max_tasks": 10, "screening": {"gold": [], "gold_per_task": 1, "identical_per_task": 0, "repeats_per_task": 0}, "select": true, "voting": "weighted", "siblings": [], "sibling_groups": "non-uniform"}, "estimator": "tri-exp", "selection": "best", "seed": 1, "buckets": 4, "aggregation": "convolution", "correctness": null, "relaxation": 1.0, "least_squares_weight": 0.5}','prolific/out',0,'running',NULL,NULL,43,43,2,10,1.79904382745665860181e+09);
CREATE TABLE changes (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	what TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
INSERT INTO "changes" VALUES(1,1,1.79904382042690038677e+09,'running');
INSERT INTO "changes" VALUES(2,2,1.79904382515035176281e+09,'running');
INSERT INTO "changes" VALUES(3,3,1.79904382656298279762e+09,'running');
INSERT INTO "changes" VALUES(4,4,1.79904382776091265679e+09,'running');
CREATE TABLE checks (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	rater_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	a INTEGER NOT NULL, 
	b INTEGER NOT NULL, 
	rating DOUBLE NOT NULL, 
	passed BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	FOREIGN KEY(rater_id) REFERENCES raters (id), 
	FOREIGN KEY(submission_id) REFERENCES submissions (id)
);
CREATE TABLE fits (
	campaign_id INTEGER NOT NULL, 
	signature TEXT NOT NULL, 
	last_answer_id INTEGER NOT NULL, 
	snapshot BLOB NOT NULL, 
	PRIMARY KEY (campaign_id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
CREATE TABLE items (
	campaign_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	item JSON NOT NULL, 
	PRIMARY KEY (campaign_id, position), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
INSERT INTO "items" VALUES(1,0,'{"id": "p0", "label": "Point p0", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,1,'{"id": "p1", "label": "Point p1", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,2,'{"id": "p2", "label": "Point p2", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,3,'{"id": "p3", "label": "Point p3", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,4,'{"id": "p4", "label": "Point p4", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,5,'{"id": "p5", "label": "Point p5", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,6,'{"id": "p6", "label": "Point p6", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(1,7,'{"id": "p7", "label": "Point p7", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,0,'{"id": "p0", "label": "Point p0", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,1,'{"id": "p1", "label": "Point p1", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,2,'{"id": "p2", "label": "Point p2", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,3,'{"id": "p3", "label": "Point p3", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,4,'{"id": "p4", "label": "Point p4", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,5,'{"id": "p5", "label": "Point p5", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,6,'{"id": "p6", "label": "Point p6", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(2,7,'{"id": "p7", "label": "Point p7", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,0,'{"id": "p0", "label": "Point p0", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,1,'{"id": "p1", "label": "Point p1", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,2,'{"id": "p2", "label": "Point p2", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,3,'{"id": "p3", "label": "Point p3", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,4,'{"id": "p4", "label": "Point p4", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,5,'{"id": "p5", "label": "Point p5", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,6,'{"id": "p6", "label": "Point p6", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(3,7,'{"id": "p7", "label": "Point p7", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,0,'{"id": "p0", "label": "Point p0", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,1,'{"id": "p1", "label": "Point p1", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,2,'{"id": "p2", "label": "Point p2", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,3,'{"id": "p3", "label": "Point p3", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,4,'{"id": "p4", "label": "Point p4", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,5,'{"id": "p5", "label": "Point p5", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,6,'{"id": "p6", "label": "Point p6", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
INSERT INTO "items" VALUES(4,7,'{"id": "p7", "label": "Point p7", "text": "", "color": "", "image": "", "audio": "", "video": ""}');
CREATE TABLE media (
	campaign_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (campaign_id, name), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
CREATE TABLE memos (
	campaign_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (campaign_id, name), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
INSERT INTO "memos" VALUES(1,'currency','"$"');
INSERT INTO "memos" VALUES(1,'simulated','true');
INSERT INTO "memos" VALUES(1,'sandbox created','true');
INSERT INTO "memos" VALUES(1,'testers','{"tasks": 2, "offered": [[0, 1, 2]]}');
INSERT INTO "memos" VALUES(1,'mturk qualification','"30A7868A842FCEF784A4B0961E4AA1"');
INSERT INTO "memos" VALUES(1,'runner','"celery"');
INSERT INTO "memos" VALUES(2,'currency','"$"');
INSERT INTO "memos" VALUES(2,'page','{"port": "45699", "link": "91a9bf786d9269390cdd8d6f", "secret": "aca1219069f59a50da043aa3ec5003a1cc27bc9ddd64848872cd36fa0a6806c8"}');
INSERT INTO "memos" VALUES(2,'join_url','"http://127.0.0.1:45699/join/91a9bf786d9269390cdd8d6f"');
INSERT INTO "memos" VALUES(3,'currency','"$"');
INSERT INTO "memos" VALUES(3,'ratings','"4d9b80bad7e97935f3dee8b7250d15635671523e30131799b7b4021013c6e4c4"');
INSERT INTO "memos" VALUES(3,'page','{"port": "42405", "link": "e685e45b9b1c053e8e831851", "secret": "b901526296764c04938c2a5688f43657276f07357584be49d43b44b48bdeaf82"}');
INSERT INTO "memos" VALUES(3,'join_url','"http://127.0.0.1:42405/join/e685e45b9b1c053e8e831851"');
INSERT INTO "memos" VALUES(3,'rewards of sibling first','{"version": ["e62f1d6c8a212f9df12b1884aafd887b", 0, 10], "workers": {}}');
INSERT INTO "memos" VALUES(3,'choices of sibling first','{"version": ["e62f1d6c8a212f9df12b1884aafd887b", 0, 10], "workers": {"RC0E-06E9-A5F0 Ann": 1}}');
INSERT INTO "memos" VALUES(3,'testers','{"tasks": 2, "offered": [[0, 2, 2]]}');
INSERT INTO "memos" VALUES(3,'selecting','true');
INSERT INTO "memos" VALUES(3,'barred R99E-A81E-7026 Bob','true');
INSERT INTO "memos" VALUES(4,'currency','"\u00a3"');
INSERT INTO "memos" VALUES(4,'page','{"port": "37927", "link": "192841b1e1b756626704ea6e", "secret": "b7aa628246ad7433b897c785e6f55034042f9429b412cc0d708a84fa05b9c24d"}');
INSERT INTO "memos" VALUES(4,'prolific group','"a84adc80974f6ad664ab92e8"');
INSERT INTO "memos" VALUES(4,'prolific page_seen',0);
INSERT INTO "memos" VALUES(4,'testers','{"tasks": 2, "offered": [[0, 1, 2]]}');
INSERT INTO "memos" VALUES(4,'prolific turn','{"token": "", "until": 0}');
INSERT INTO "memos" VALUES(4,'prolific studies','["c29fb13e8ced401ae0893349"]');
INSERT INTO "memos" VALUES(4,'prolific current','"c29fb13e8ced401ae0893349"');
INSERT INTO "memos" VALUES(4,'prolific held','true');
INSERT INTO "memos" VALUES(4,'prolific closed tasks','[1]');
INSERT INTO "memos" VALUES(4,'selecting','true');
INSERT INTO "memos" VALUES(4,'barred careless','true');
CREATE TABLE payments (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	submission_id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	amount BIGINT NOT NULL, 
	fee BIGINT NOT NULL, 
	reason TEXT NOT NULL, 
	state TEXT NOT NULL, 
	unsure_since DOUBLE, 
	settled_at DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	FOREIGN KEY(submission_id) REFERENCES submissions (id), 
	UNIQUE (token)
);
INSERT INTO "payments" VALUES(1,1,1,'5f5bf4bbc910adca99433b4f8fa655c5','reward',30,6,'Thank you for your ratings.','due',NULL,NULL);
INSERT INTO "payments" VALUES(2,1,2,'23c734c2b02308639726634b676eef9b','reward',30,6,'Thank you for your ratings.','due',NULL,NULL);
INSERT INTO "payments" VALUES(3,2,3,'53a011de4ef63028d92e223fc6db8576','reward',30,0,'Thank you for your ratings.','owed',NULL,1.79904382626246714589e+09);
INSERT INTO "payments" VALUES(4,3,4,'2aa6587cc6bb3b79948c44558b22b1db','reward',30,0,'Thank you for your ratings.','owed',NULL,1.79904382707408261299e+09);
INSERT INTO "payments" VALUES(5,3,5,'ecd9ef207021fb62ae51f181acd0964e','reward',30,0,'Thank you for your ratings.','owed',NULL,1.79904382707408261299e+09);
INSERT INTO "payments" VALUES(6,4,6,'1a91986f6e8f21be34532851ea0a1e1f','reward',30,13,'Thank you for your ratings.','paid',NULL,1.79904382873374819751e+09);
CREATE TABLE questions (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	a INTEGER NOT NULL, 
	b INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
INSERT INTO "questions" VALUES(1,2,0,2);
INSERT INTO "questions" VALUES(2,2,3,5);
INSERT INTO "questions" VALUES(3,2,6,7);
INSERT INTO "questions" VALUES(4,2,1,3);
INSERT INTO "questions" VALUES(5,2,4,7);
INSERT INTO "questions" VALUES(6,2,0,5);
INSERT INTO "questions" VALUES(7,2,2,5);
INSERT INTO "questions" VALUES(8,2,1,6);
INSERT INTO "questions" VALUES(9,2,3,7);
INSERT INTO "questions" VALUES(10,2,0,4);
INSERT INTO "questions" VALUES(11,2,0,7);
INSERT INTO "questions" VALUES(12,2,4,5);
INSERT INTO "questions" VALUES(13,2,1,2);
INSERT INTO "questions" VALUES(14,2,1,7);
INSERT INTO "questions" VALUES(15,2,1,5);
INSERT INTO "questions" VALUES(16,2,0,6);
INSERT INTO "questions" VALUES(17,2,0,3);
INSERT INTO "questions" VALUES(18,2,1,4);
INSERT INTO "questions" VALUES(19,2,0,2);
INSERT INTO "questions" VALUES(20,2,1,2);
INSERT INTO "questions" VALUES(21,2,0,3);
INSERT INTO "questions" VALUES(22,2,0,1);
INSERT INTO "questions" VALUES(23,2,2,3);
INSERT INTO "questions" VALUES(24,2,2,4);
INSERT INTO "questions" VALUES(25,2,3,4);
INSERT INTO "questions" VALUES(26,2,4,6);
INSERT INTO "questions" VALUES(27,2,5,6);
INSERT INTO "questions" VALUES(28,2,5,7);
INSERT INTO "questions" VALUES(29,2,0,4);
INSERT INTO "questions" VALUES(30,2,1,3);
INSERT INTO "questions" VALUES(31,2,2,5);
INSERT INTO "questions" VALUES(32,2,3,5);
INSERT INTO "questions" VALUES(33,2,3,7);
INSERT INTO "questions" VALUES(34,2,2,6);
INSERT INTO "questions" VALUES(35,2,2,7);
INSERT INTO "questions" VALUES(36,2,3,6);
INSERT INTO "questions" VALUES(37,2,1,4);
INSERT INTO "questions" VALUES(38,2,0,5);
INSERT INTO "questions" VALUES(39,2,6,7);
INSERT INTO "questions" VALUES(40,2,1,5);
INSERT INTO "questions" VALUES(41,2,4,5);
INSERT INTO "questions" VALUES(42,2,0,6);
INSERT INTO "questions" VALUES(43,2,4,7);
INSERT INTO "questions" VALUES(44,2,0,7);
INSERT INTO "questions" VALUES(45,2,1,6);
INSERT INTO "questions" VALUES(46,2,1,7);
INSERT INTO "questions" VALUES(47,2,0,2);
INSERT INTO "questions" VALUES(48,2,1,2);
INSERT INTO "questions" VALUES(49,2,0,3);
INSERT INTO "questions" VALUES(50,2,0,1);
INSERT INTO "questions" VALUES(51,3,1,5);
INSERT INTO "questions" VALUES(52,3,0,4);
INSERT INTO "questions" VALUES(53,3,1,6);
INSERT INTO "questions" VALUES(54,3,1,2);
INSERT INTO "questions" VALUES(55,3,0,3);
INSERT INTO "questions" VALUES(56,3,5,6);
INSERT INTO "questions" VALUES(57,3,4,7);
INSERT INTO "questions" VALUES(58,3,0,7);
INSERT INTO "questions" VALUES(59,3,1,3);
INSERT INTO "questions" VALUES(60,3,2,3);
INSERT INTO "questions" VALUES(61,3,2,4);
INSERT INTO "questions" VALUES(62,3,3,4);
INSERT INTO "questions" VALUES(63,3,3,5);
INSERT INTO "questions" VALUES(64,3,4,5);
INSERT INTO "questions" VALUES(65,3,4,6);
INSERT INTO "questions" VALUES(66,3,5,7);
INSERT INTO "questions" VALUES(67,3,6,7);
INSERT INTO "questions" VALUES(68,3,0,1);
INSERT INTO "questions" VALUES(69,3,0,5);
INSERT INTO "questions" VALUES(70,3,0,6);
INSERT INTO "questions" VALUES(71,3,1,4);
INSERT INTO "questions" VALUES(72,3,1,7);
INSERT INTO "questions" VALUES(73,3,2,5);
INSERT INTO "questions" VALUES(74,3,2,6);
INSERT INTO "questions" VALUES(75,3,2,7);
INSERT INTO "questions" VALUES(76,3,3,6);
INSERT INTO "questions" VALUES(77,3,3,7);
INSERT INTO "questions" VALUES(78,3,1,2);
INSERT INTO "questions" VALUES(79,3,0,3);
INSERT INTO "questions" VALUES(80,3,0,2);
INSERT INTO "questions" VALUES(81,3,1,5);
INSERT INTO "questions" VALUES(82,3,1,6);
INSERT INTO "questions" VALUES(83,3,0,4);
INSERT INTO "questions" VALUES(84,3,5,6);
INSERT INTO "questions" VALUES(85,3,4,7);
INSERT INTO "questions" VALUES(86,3,0,7);
INSERT INTO "questions" VALUES(87,3,1,3);
INSERT INTO "questions" VALUES(88,3,2,3);
INSERT INTO "questions" VALUES(89,3,2,4);
INSERT INTO "questions" VALUES(90,3,3,4);
CREATE TABLE rate_limits (
	account TEXT NOT NULL, 
	free_at DOUBLE NOT NULL, 
	PRIMARY KEY (account)
);
INSERT INTO "rate_limits" VALUES('prolific e5bbd3760169097c',1.79904382879770803451e+09);
CREATE TABLE raters (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	worker TEXT NOT NULL, 
	pseudonym TEXT NOT NULL, 
	imported BOOLEAN NOT NULL, 
	excluded BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	CONSTRAINT one_rater_per_worker UNIQUE (campaign_id, worker, imported)
);
INSERT INTO "raters" VALUES(1,1,'ASIMULATED00001','rater-0001',0,0);
INSERT INTO "raters" VALUES(2,1,'ASIMULATED00002','rater-0002',0,0);
INSERT INTO "raters" VALUES(3,2,'RC0E-06E9-A5F0 Ann','rater-0001',0,0);
INSERT INTO "raters" VALUES(4,3,'w','rater-0001',1,0);
INSERT INTO "raters" VALUES(5,3,'RBA0-78CA-217E Ada','rater-0002',0,0);
INSERT INTO "raters" VALUES(6,3,'R99E-A81E-7026 Bob','rater-0003',0,0);
INSERT INTO "raters" VALUES(7,4,'f095c36dbd7791ef7ce7aa51','rater-0001',0,0);
CREATE TABLE rounds (
	campaign_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	answers INTEGER NOT NULL, 
	spent BIGINT NOT NULL, 
	variance DOUBLE NOT NULL, 
	unasked_variance DOUBLE NOT NULL, 
	forecast_error DOUBLE, 
	forecast_expected DOUBLE, 
	tasks INTEGER NOT NULL, 
	notes JSON NOT NULL, 
	PRIMARY KEY (campaign_id, number), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id)
);
INSERT INTO "rounds" VALUES(1,0,1.79904382418074584e+09,0,0,4.42418588827922440454e-02,4.42418588827922440454e-02,NULL,NULL,2,'[]');
INSERT INTO "rounds" VALUES(2,0,1.79904382551538443565e+09,0,0,4.42418588827922440454e-02,4.42418588827922440454e-02,NULL,NULL,0,'[]');
INSERT INTO "rounds" VALUES(2,1,1.79904382629750180249e+09,10,30,3.45688148865968894463e-02,3.09959342680396071623e-02,NULL,NULL,0,'[]');
INSERT INTO "rounds" VALUES(3,0,1.79904382676469492912e+09,1,0,0.0393235092565597,3.98951618627697221497e-02,NULL,NULL,0,'[]');
INSERT INTO "rounds" VALUES(3,1,1.79904382715088152887e+09,21,60,2.95490970848638415113e-02,1.57135064636901404522e-02,1.09089108793445840883e-01,3.75204379593993206376e-02,0,'["Selection withholds tasks from 1 of the raters; `pairgauge raters` says why. If too few are left, recruit more or set raters.select to false."]');
INSERT INTO "rounds" VALUES(4,0,1.7990438280287034511e+09,0,0,4.42418588827922440454e-02,4.42418588827922440454e-02,NULL,NULL,2,'["Selection withholds tasks from 1 of the raters; `pairgauge raters` says why. If too few are left, recruit more or set raters.select to false."]');
CREATE TABLE standings (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	worker TEXT NOT NULL, 
	barred BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	CONSTRAINT one_standing_per_worker UNIQUE (campaign_id, worker)
);
INSERT INTO "standings" VALUES(1,3,'R99E-A81E-7026 Bob',1);
INSERT INTO "standings" VALUES(2,4,'careless',1);
CREATE TABLE steps (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	subject INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	sent_until DOUBLE NOT NULL, 
	lease TEXT, 
	leased_until DOUBLE NOT NULL, 
	woken BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	parked BOOLEAN NOT NULL, 
	error TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	CONSTRAINT one_step_per_subject UNIQUE (campaign_id, kind, subject)
);
INSERT INTO "steps" VALUES(6,1,'pay',1,1.79904382450516843799e+09,0.0,NULL,0.0,1,0,0,NULL);
INSERT INTO "steps" VALUES(7,1,'pay',2,1.79904382450516843799e+09,0.0,NULL,0.0,1,0,0,NULL);
INSERT INTO "steps" VALUES(8,1,'plan',0,1.79904382456585288044e+09,0.0,NULL,0.0,1,0,0,NULL);
INSERT INTO "steps" VALUES(10,3,'plan',0,1.79904382719313311574e+09,0.0,NULL,0.0,1,0,0,NULL);
INSERT INTO "steps" VALUES(15,4,'collect',7,1.79904382871458721161e+09,0.0,NULL,0.0,0,0,0,NULL);
INSERT INTO "steps" VALUES(17,4,'plan',0,1.79904382866428661346e+09,0.0,NULL,0.0,1,0,0,NULL);
CREATE TABLE submissions (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	task_id INTEGER NOT NULL, 
	rater_id INTEGER NOT NULL, 
	external_id TEXT NOT NULL, 
	raw BLOB NOT NULL, 
	seconds DOUBLE, 
	received_at DOUBLE NOT NULL, 
	parsed BOOLEAN NOT NULL, 
	problem TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	FOREIGN KEY(rater_id) REFERENCES raters (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	CONSTRAINT one_row_per_submission UNIQUE (task_id, external_id, rater_id)
);
INSERT INTO "submissions" VALUES(1,1,1,1,'3EC0BAC7FD813B9F2F53CD06FE76BE',X'3C3F786D6C2076657273696F6E3D22312E302220656E636F64696E673D224153434949223F3E3C5175657374696F6E466F726D416E737765727320786D6C6E733D22687474703A2F2F6D656368616E6963616C7475726B2E616D617A6F6E6177732E636F6D2F4157534D656368616E6963616C5475726B44617461536368656D61732F323030352D31302D30312F5175657374696F6E466F726D416E73776572732E787364223E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F305F335F363C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E332E37383C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F315F325F363C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E382E35373C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F325F325F333C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E352E32353C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F335F325F373C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E302E36343C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F345F345F353C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E322E38383C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F355F315F373C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E362E34373C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F365F305F333C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E382E30363C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F375F335F373C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E352E33393C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F385F305F373C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E392E38393C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F395F305F313C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E322E35333C2F46726565546578743E3C2F416E737765723E3C2F5175657374696F6E466F726D416E73776572733E',0.0,1799043824.48511,1,NULL);
INSERT INTO "submissions" VALUES(2,1,2,2,'35945A143796705F1B2AD8AC443EDA',X'3C3F786D6C2076657273696F6E3D22312E302220656E636F64696E673D224153434949223F3E3C5175657374696F6E466F726D416E737765727320786D6C6E733D22687474703A2F2F6D656368616E6963616C7475726B2E616D617A6F6E6177732E636F6D2F4157534D656368616E6963616C5475726B44617461536368656D61732F323030352D31302D30312F5175657374696F6E466F726D416E73776572732E787364223E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F305F325F343C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E31303C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F315F355F373C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E362E37353C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F325F335F343C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E352E30343C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F335F345F363C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E332E30363C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F345F355F363C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E312E33383C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F355F305F353C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E392E30343C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F365F315F363C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E382E33313C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F375F315F343C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E342E35393C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F385F305F323C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E31303C2F46726565546578743E3C2F416E737765723E3C416E737765723E3C5175657374696F6E4964656E7469666965723E726174696E675F395F305F313C2F5175657374696F6E4964656E7469666965723E3C46726565546578743E322E32343C2F46726565546578743E3C2F416E737765723E3C2F5175657374696F6E466F726D416E73776572733E',0.0,1.79904382448511195187e+09,1,NULL);
INSERT INTO "submissions" VALUES(3,2,3,3,'visit-3',X'726174696E675F305F325F373D35267365636F6E64735F305F325F373D322E3526726174696E675F315F305F313D31267365636F6E64735F315F305F313D322E3526726174696E675F325F365F343D32267365636F6E64735F325F365F343D322E3526726174696E675F335F355F363D31267365636F6E64735F335F355F363D322E3526726174696E675F345F345F323D32267365636F6E64735F345F345F323D322E3526726174696E675F355F335F343D31267365636F6E64735F355F335F343D322E3526726174696E675F365F335F363D33267365636F6E64735F365F335F363D322E3526726174696E675F375F335F323D31267365636F6E64735F375F335F323D322E3526726174696E675F385F325F363D34267365636F6E64735F385F325F363D322E3526726174696E675F395F375F353D32267365636F6E64735F395F375F353D322E35',7.1206569671630859375e-02,1.79904382620007658008e+09,1,NULL);
INSERT INTO "submissions" VALUES(4,3,4,5,'visit-4',X'726174696E675F305F305F323D32267365636F6E64735F305F305F323D322E3526726174696E675F315F305F353D35267365636F6E64735F315F305F353D322E3526726174696E675F325F345F363D32267365636F6E64735F325F345F363D322E3526726174696E675F335F375F313D36267365636F6E64735F335F375F313D322E3526726174696E675F345F335F353D32267365636F6E64735F345F335F353D322E3526726174696E675F355F375F363D31267365636F6E64735F355F375F363D322E3526726174696E675F365F345F313D33267365636F6E64735F365F345F313D322E3526726174696E675F375F365F303D36267365636F6E64735F375F365F303D322E3526726174696E675F385F335F313D32267365636F6E64735F385F335F313D322E3526726174696E675F395F375F353D32267365636F6E64735F395F375F353D322E35',3.9845943450927734375e-02,1.79904382700792908663e+09,1,NULL);
INSERT INTO "submissions" VALUES(5,3,5,6,'visit-5',X'726174696E675F305F345F353D31267365636F6E64735F305F345F353D322E3526726174696E675F315F305F323D32267365636F6E64735F315F305F323D322E3526726174696E675F325F375F333D34267365636F6E64735F325F375F333D322E3526726174696E675F335F345F333D31267365636F6E64735F335F345F333D322E3526726174696E675F345F335F323D31267365636F6E64735F345F335F323D322E3526726174696E675F355F345F323D32267365636F6E64735F355F345F323D322E3526726174696E675F365F325F353D33267365636F6E64735F365F325F353D322E3526726174696E675F375F325F373D35267365636F6E64735F375F325F373D322E3526726174696E675F385F325F363D34267365636F6E64735F385F325F363D322E3526726174696E675F395F365F333D33267365636F6E64735F395F365F333D322E35',3.54216098785400390625e-02,1.79904382700793051717e+09,1,NULL);
INSERT INTO "submissions" VALUES(6,4,6,7,'a343ce9c5582a3a0d9060c7f',X'726174696E675F305F355F343D31267365636F6E64735F305F355F343D322E3526726174696E675F315F325F373D35267365636F6E64735F315F325F373D322E3526726174696E675F325F375F303D37267365636F6E64735F325F375F303D322E3526726174696E675F335F305F333D33267365636F6E64735F335F305F333D322E3526726174696E675F345F365F333D33267365636F6E64735F345F365F333D322E3526726174696E675F355F335F323D31267365636F6E64735F355F335F323D322E3526726174696E675F365F335F373D34267365636F6E64735F365F335F373D322E3526726174696E675F375F325F363D34267365636F6E64735F375F325F363D322E3526726174696E675F385F375F313D36267365636F6E64735F385F375F313D322E3526726174696E675F395F315F303D31267365636F6E64735F395F315F303D322E35',4.34844493865966796875e-02,1.7990438286475913524e+09,1,NULL);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	pairs JSON NOT NULL, 
	places INTEGER NOT NULL, 
	unfilled INTEGER NOT NULL, 
	at_work INTEGER NOT NULL, 
	place_cost BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	external_id TEXT, 
	unsure_since DOUBLE, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	CONSTRAINT one_task_per_number UNIQUE (campaign_id, number)
);
INSERT INTO "tasks" VALUES(1,1,1,'[[3, 6], [2, 6], [2, 3], [2, 7], [4, 5], [1, 7], [0, 3], [3, 7], [0, 7], [0, 1]]',1,0,0,36,'done','3BD2C3D97CC8F7992CCE87C5525086',NULL,1.79904382417898654937e+09);
INSERT INTO "tasks" VALUES(2,1,2,'[[2, 4], [5, 7], [3, 4], [4, 6], [5, 6], [0, 5], [1, 6], [1, 4], [0, 2], [0, 1]]',1,0,0,36,'done','3EE69D8084CF182FEF41C8D7B0412B',NULL,1.79904382417898654937e+09);
INSERT INTO "tasks" VALUES(3,2,1,'[[0, 1], [2, 4], [3, 6], [5, 7], [2, 6], [3, 4], [2, 3], [4, 6], [2, 7], [5, 6]]',1,0,0,30,'done','e62f1d6c8a212f9df12b1884aafd887b-1',NULL,1.79904382606843280794e+09);
INSERT INTO "tasks" VALUES(4,3,1,'[[1, 3], [1, 4], [0, 5], [0, 6], [1, 7], [5, 7], [6, 7], [4, 6], [3, 5], [0, 2]]',1,0,0,30,'done','f902e3161fb91ab6398c8bb8a3f84530-1',NULL,1.79904382684759759896e+09);
INSERT INTO "tasks" VALUES(5,3,2,'[[2, 4], [2, 3], [3, 6], [4, 5], [2, 7], [2, 5], [3, 4], [2, 6], [3, 7], [0, 2]]',1,0,0,30,'done','f902e3161fb91ab6398c8bb8a3f84530-2',NULL,1.79904382693265247348e+09);
INSERT INTO "tasks" VALUES(6,4,1,'[[3, 6], [2, 6], [2, 3], [2, 7], [4, 5], [1, 7], [0, 3], [3, 7], [0, 7], [0, 1]]',1,0,0,43,'done','ed1d1e606dd555f83ac38335219ca0dc-1',NULL,1.7990438280273215771e+09);
INSERT INTO "tasks" VALUES(7,4,2,'[[2, 4], [5, 7], [3, 4], [4, 6], [5, 6], [0, 5], [1, 6], [1, 4], [0, 2], [0, 1]]',1,1,0,43,'open','ed1d1e606dd555f83ac38335219ca0dc-2',NULL,1.7990438280273215771e+09);
CREATE TABLE visits (
	id INTEGER NOT NULL, 
	campaign_id INTEGER NOT NULL, 
	task_id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	person TEXT NOT NULL, 
	worker TEXT NOT NULL, 
	external_id TEXT NOT NULL, 
	study TEXT, 
	address TEXT, 
	state TEXT NOT NULL, 
	started_at DOUBLE, 
	expires_at DOUBLE, 
	submitted_at DOUBLE, 
	raw BLOB, 
	PRIMARY KEY (id), 
	FOREIGN KEY(campaign_id) REFERENCES campaigns (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	UNIQUE (token)
);
INSERT INTO "visits" VALUES(1,2,3,'eJmKTvFGxXPQc8fgT_XVsagv','RC0E-06E9-A5F0','RC0E-06E9-A5F0 Ann','visit-3',NULL,NULL,'submitted',1.79904382606940746306e+09,1.79904517606940746307e+09,1.79904382614061403278e+09,X'726174696E675F305F325F373D35267365636F6E64735F305F325F373D322E3526726174696E675F315F305F313D31267365636F6E64735F315F305F313D322E3526726174696E675F325F365F343D32267365636F6E64735F325F365F343D322E3526726174696E675F335F355F363D31267365636F6E64735F335F355F363D322E3526726174696E675F345F345F323D32267365636F6E64735F345F345F323D322E3526726174696E675F355F335F343D31267365636F6E64735F355F335F343D322E3526726174696E675F365F335F363D33267365636F6E64735F365F335F363D322E3526726174696E675F375F335F323D31267365636F6E64735F375F335F323D322E3526726174696E675F385F325F363D34267365636F6E64735F385F325F363D322E3526726174696E675F395F375F353D32267365636F6E64735F395F375F353D322E35');
INSERT INTO "visits" VALUES(2,3,4,'8rT-GqrcN_B56PB6kHT9UqQK','RBA0-78CA-217E','RBA0-78CA-217E Ada','visit-4',NULL,NULL,'submitted',1.79904382684857511521e+09,1.79904517684857511525e+09,1.79904382688842105859e+09,X'726174696E675F305F305F323D32267365636F6E64735F305F305F323D322E3526726174696E675F315F305F353D35267365636F6E64735F315F305F353D322E3526726174696E675F325F345F363D32267365636F6E64735F325F345F363D322E3526726174696E675F335F375F313D36267365636F6E64735F335F375F313D322E3526726174696E675F345F335F353D32267365636F6E64735F345F335F353D322E3526726174696E675F355F375F363D31267365636F6E64735F355F375F363D322E3526726174696E675F365F345F313D33267365636F6E64735F365F345F313D322E3526726174696E675F375F365F303D36267365636F6E64735F375F365F303D322E3526726174696E675F385F335F313D32267365636F6E64735F385F335F313D322E3526726174696E675F395F375F353D32267365636F6E64735F395F375F353D322E35');
INSERT INTO "visits" VALUES(3,3,5,'GvDXaJeGIpWX0lcN2sZHkWJ7','R99E-A81E-7026','R99E-A81E-7026 Bob','visit-5',NULL,NULL,'submitted',1.799043826933262825e+09,1.79904517693326282496e+09,1.79904382696868443483e+09,X'726174696E675F305F345F353D31267365636F6E64735F305F345F353D322E3526726174696E675F315F305F323D32267365636F6E64735F315F305F323D322E3526726174696E675F325F375F333D34267365636F6E64735F325F375F333D322E3526726174696E675F335F345F333D31267365636F6E64735F335F345F333D322E3526726174696E675F345F335F323D31267365636F6E64735F345F335F323D322E3526726174696E675F355F345F323D32267365636F6E64735F355F345F323D322E3526726174696E675F365F325F353D33267365636F6E64735F365F325F353D322E3526726174696E675F375F325F373D35267365636F6E64735F375F325F373D322E3526726174696E675F385F325F363D34267365636F6E64735F385F325F363D322E3526726174696E675F395F365F333D33267365636F6E64735F395F365F333D322E35');
INSERT INTO "visits" VALUES(4,4,6,'GhDZBwhtEJZSSdPgI2Gx9F9D','f095c36dbd7791ef7ce7aa51','f095c36dbd7791ef7ce7aa51','a343ce9c5582a3a0d9060c7f','c29fb13e8ced401ae0893349',NULL,'submitted',1.79904382849606752402e+09,NULL,1.79904382853955197331e+09,X'726174696E675F305F355F343D31267365636F6E64735F305F355F343D322E3526726174696E675F315F325F373D35267365636F6E64735F315F325F373D322E3526726174696E675F325F375F303D37267365636F6E64735F325F375F303D322E3526726174696E675F335F305F333D33267365636F6E64735F335F305F333D322E3526726174696E675F345F365F333D33267365636F6E64735F345F365F333D322E3526726174696E675F355F335F323D31267365636F6E64735F355F335F323D322E3526726174696E675F365F335F373D34267365636F6E64735F365F335F373D322E3526726174696E675F375F325F363D34267365636F6E64735F375F325F363D322E3526726174696E675F385F375F313D36267365636F6E64735F385F375F313D322E3526726174696E675F395F315F303D31267365636F6E64735F395F315F303D322E35');
CREATE INDEX ix_bonuses_submission ON bonuses (submission);
CREATE INDEX questions_in_order ON questions (campaign_id, id);
CREATE INDEX ix_steps_lease ON steps (lease);
CREATE INDEX tasks_by_state ON tasks (campaign_id, state);
CREATE INDEX submissions_by_time ON submissions (campaign_id, received_at);
CREATE INDEX ix_visits_task_id ON visits (task_id);
CREATE INDEX visits_by_address ON visits (campaign_id, address);
CREATE INDEX answers_in_order ON answers (campaign_id, id);
CREATE INDEX checks_by_rater ON checks (campaign_id, rater_id);
CREATE INDEX submissions_by_rater ON submissions (rater_id, external_id);
CREATE INDEX submissions_by_problem ON submissions (campaign_id, problem);
CREATE INDEX payments_by_state ON payments (campaign_id, state, amount);
CREATE INDEX visits_by_person ON visits (campaign_id, person, state);
COMMIT;
