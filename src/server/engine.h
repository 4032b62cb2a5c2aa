/* The one thread that runs the models. */
#ifndef INGOT_SERVER_ENGINE_H
#define INGOT_SERVER_ENGINE_H

#include "server/job.h"

typedef struct server_engine server_engine;

/* Sets server->engine. */
ingot_status server_engine_start(server_state *server);

/* It must have no jobs. */
void server_engine_stop(server_engine *engine);

/* Opens the job and queues it. If its model's queue is full, the status is INGOT_LIMIT. */
ingot_status server_engine_submit(server_engine *engine, server_job *job);

#endif
