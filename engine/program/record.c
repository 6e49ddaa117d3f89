#include "program/program.h"
mt_results record_step(mt_context *cx, const mt_request *request) { return (mt_results){scope_open(cx), request == NULL}; }
void trace_launch(mt_context *cx, const mt_frame *frame) { (void)cx; (void)frame; }
void trace_abandon(mt_context *cx) { (void)cx; }
