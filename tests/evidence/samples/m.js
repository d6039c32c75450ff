export function f(a){
  if (a>0) {
    return 1
  }
  return a ? 2 : 3
}
export function g(){
  return 4
}
