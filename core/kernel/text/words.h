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
word_function word_type, word_changepoint, word_spectral_mixture;

bool is_word(const char *name);
/* Fails, with the nearest of the words and the library's types. */
cov_status word_unknown(interpreter *in, const char *name);

/* One parameter or a list of them, as an option of a kernel. */
cov_status value_to_arg(interpreter *in, const char *call, const char *key, cov_value v,
                        cov_arg *arg);

#endif
