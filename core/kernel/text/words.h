/* What the words and operators of kernel text do. */
#ifndef COVARY_KERNEL_TEXT_WORDS_H
#define COVARY_KERNEL_TEXT_WORDS_H

#include "kernel/text/value.h"

/* `arguments` is a table of them, without keys. */
typedef cov_status word_function(interpreter *in, const char *name, cov_value arguments,
                                 cov_value *out);

/* Any word, type or operator. A kernel that it gives is the last that the interpreter has made. */
word_function word_call;
word_function word_prior, word_param, word_fixed;
word_function word_type, word_changepoint, word_spectral_mixture, word_group;
word_function word_map, word_nonstationary;
word_function word_formula, operate_on_params, word_rotation, word_quasiperiodic;

bool is_word(const char *name);
/* Whether no type may have the name. A type that is named as another word takes its place. */
bool is_reserved_word(const char *name);
/* Fails, with the nearest of the words and the library's types. */
cov_status word_unknown(interpreter *in, const char *name);

cov_status value_give_param(interpreter *in, cov_value_kind kind, cov_param param, cov_value *out);

/* A formula from its text and the table of its parameters, which may be nil; or from a parameter.
 */
cov_status value_to_formula(interpreter *in, const char *call, cov_value v, cov_value given,
                            cov_param *formula);

/* One parameter or a list of them, as an option of a kernel. */
cov_status value_to_arg(interpreter *in, const char *call, const char *key, cov_value v,
                        cov_arg *arg);

#endif
