\* Source Pyomo model name=risk_best *\

max 
objective:
+1.0 ONE_VAR_CONSTANT
-0.25 s(0)
-0.25 s(1)
-0.25 s(2)
-0.25 s(3)
-0.125 lam

s.t.

c_u_label_kept(0)_:
-1 s(0)
+1.75 r(0)
<= -1.0

c_u_label_kept(1)_:
-1 s(1)
+2.0 r(1)
<= -1.0

c_u_label_kept(2)_:
-1 s(2)
+0.75 r(2)
<= -1.0

c_u_label_kept(3)_:
-1 s(3)
+0.5 r(3)
<= -1.0

c_u_r_bound(0)_:
-1 lam
+1 r(0)
<= 0

c_u_r_bound(1)_:
-1 lam
+1 r(1)
<= 0

c_u_r_bound(2)_:
-1 lam
+1 r(2)
<= 0

c_u_r_bound(3)_:
-1 lam
+1 r(3)
<= 0

c_u_label_flipped(0)_:
-1 s(0)
-2.0 lam
-1.75 t(0)
<= -1.0

c_u_label_flipped(1)_:
-1 s(1)
-2.0 lam
-2.0 t(1)
<= -1.0

c_u_label_flipped(2)_:
-1 s(2)
-2.0 lam
-0.75 t(2)
<= -1.0

c_u_label_flipped(3)_:
-1 s(3)
-2.0 lam
-0.5 t(3)
<= -1.0

c_u_t_bound(0)_:
-1 lam
+1 t(0)
<= 0

c_u_t_bound(1)_:
-1 lam
+1 t(1)
<= 0

c_u_t_bound(2)_:
-1 lam
+1 t(2)
<= 0

c_u_t_bound(3)_:
-1 lam
+1 t(3)
<= 0

bounds
   1 <= ONE_VAR_CONSTANT <= 1
   0 <= s(0) <= +inf
   0 <= s(1) <= +inf
   0 <= s(2) <= +inf
   0 <= s(3) <= +inf
   0 <= lam <= +inf
   0 <= r(0) <= +inf
   0 <= r(1) <= +inf
   0 <= r(2) <= +inf
   0 <= r(3) <= +inf
   0 <= t(0) <= +inf
   0 <= t(1) <= +inf
   0 <= t(2) <= +inf
   0 <= t(3) <= +inf
end
