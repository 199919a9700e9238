kernel void twice(global float *values) {
  unsigned at = __builtin_amdgcn_workitem_id_x();
  values[at] *= 2;
}
